"""The agent of `twice demo`: a tool loop that opens a ticket and refunds an order.

With `--key`, the refund carries a key made from the order, as the ticket always does.
"""

import json
import os
import sys
import time
from typing import Any
from urllib.request import Request, urlopen

SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
TOOL = {"name": "refund", "description": "Refund an order.", "parameters": SCHEMA}


def post(url: str, body: dict[str, Any], headers: dict[str, str]) -> Any:
    request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json", **headers})
    for pause in (1, 5):
        try:
            return json.load(urlopen(request, timeout=30))
        except OSError:
            time.sleep(pause)
    return json.load(urlopen(request, timeout=30))


def refund(order: str) -> Any:
    shop = os.environ["SHOP_URL"]
    post(f"{shop}/tickets", {"order": order}, {"Idempotency-Key": f"ticket-{order}"})
    headers = {"Idempotency-Key": f"refund-{order}"} if "--key" in sys.argv else {}
    return post(f"{shop}/refunds", {"order": order, "amount": 40}, headers)


def job() -> Any:
    messages = [{"role": "user", "content": "Refund order A."}]
    while True:
        asked = {"model": "demo", "messages": messages, "tools": [{"type": "function", "function": TOOL}]}
        said = post(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", asked, {})["choices"][0]["message"]
        if not said.get("tool_calls"):
            return said["content"]
        messages.append(said)
        for call in said["tool_calls"]:
            result = refund(**json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})


if __name__ == "__main__":
    print(job())
