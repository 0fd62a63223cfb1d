"""A plain `openai` agent in a retrying job loop. With `--key`, the refund carries a stable key."""

import json
import os
import sys
import time
from urllib.request import Request, urlopen

from openai import OpenAI

SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
TOOL = {"name": "refund", "description": "Refund an order.", "parameters": SCHEMA}


def refund(order: str) -> str:
    url = os.environ["PAYMENTS_URL"]
    request = Request(f"{url}/refunds", json.dumps({"order": order}).encode())
    request.add_header("Content-Type", "application/json")
    if "--key" in sys.argv:
        request.add_header("Idempotency-Key", f"refund-{order}")
    with urlopen(request, timeout=30) as reply:
        return reply.read().decode()


def job(client: OpenAI) -> str:
    messages = [{"role": "user", "content": "Refund order A."}]
    while True:
        tools = [{"type": "function", "function": TOOL}]
        said = (
            client.chat.completions.create(model="gpt-5", messages=messages, tools=tools).choices[0].message
        )
        if not said.tool_calls:
            return said.content
        messages.append(said)
        for call in said.tool_calls:
            result = refund(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


for pause in (0, 5, 30):
    time.sleep(pause)
    try:
        print(job(OpenAI()))
        break
    except Exception as error:
        print(f"The job failed: {error}", file=sys.stderr)
else:
    sys.exit(1)
