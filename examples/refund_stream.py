"""An agent that streams, on the standard library. Its key is the call's id, or with `--key` the order."""

import json
import os
import sys
from urllib.request import Request, urlopen

TEXT = {"type": "string"}
SCHEMA = {"type": "object", "properties": {"order": TEXT}, "required": ["order"]}
TOOL = {"name": "refund", "description": "Refund an order.", "parameters": SCHEMA}


def post(url: str, body: object, **headers: str) -> str:
    request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json", **headers})
    with urlopen(request, timeout=60) as reply:
        return reply.read().decode()


def ask(messages: list[dict]) -> dict:
    tools = [{"type": "function", "function": TOOL}]
    body = {"model": "gpt-5", "messages": messages, "tools": tools, "stream": True}
    events = post(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", body)
    if "data: [DONE]" not in events:
        sys.exit("The model's reply was cut short.")
    chunks = [json.loads(line[6:]) for line in events.splitlines() if line.startswith("data: {")]
    deltas = [choice["delta"] for chunk in chunks for choice in chunk["choices"]]
    said = {"role": "assistant", "content": "".join(delta.get("content") or "" for delta in deltas)}
    if pieces := [piece for delta in deltas for piece in delta.get("tool_calls") or ()]:
        arguments = "".join(piece["function"].get("arguments", "") for piece in pieces)
        function = {"name": "refund", "arguments": arguments}
        said["tool_calls"] = [{"id": pieces[0]["id"], "type": "function", "function": function}]
    return said


messages = [{"role": "user", "content": 'Refund order "A-1042".'}]
while "tool_calls" in (said := ask(messages)):
    (call,) = said["tool_calls"]
    order = json.loads(call["function"]["arguments"])["order"]
    key = f"refund-{order}" if "--key" in sys.argv else call["id"]
    post(f"{os.environ['PAYMENTS_URL']}/refunds", {"order": order}, **{"Idempotency-Key": key})
    messages += [said, {"role": "tool", "tool_call_id": call["id"], "content": "Refunded"}]
print(said["content"])
