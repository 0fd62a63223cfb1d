"""The agent behind the services of these tests: it asks the model, and refunds an order."""

import json
import os
from urllib.request import Request, urlopen

TOOLS = [{"type": "function", "function": {"name": "refund", "parameters": {"type": "object"}}}]


def post(url, body, headers=()):
    request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json", **dict(headers)})
    with urlopen(request, timeout=float(os.environ.get("TIMEOUT", 30))) as reply:
        return json.load(reply)


def refund(*, key):
    return post(
        f"{os.environ['SHOP']}/refunds", {"order": "A"}, {"Idempotency-Key": "refund-A"} if key else {}
    )


def ask(messages):
    body = {"model": "m", "messages": messages, "tools": TOOLS}
    return post(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", body)["choices"][0]["message"]


def agent(*, key, before_paying=lambda: None):
    messages = [{"role": "user", "content": "Refund order A."}]
    while (said := ask(messages)).get("tool_calls"):
        before_paying()
        result = json.dumps(refund(key=key))
        messages += [said, {"role": "tool", "tool_call_id": said["tool_calls"][0]["id"], "content": result}]
