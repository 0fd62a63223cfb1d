"""The agent of `twice demo`: a tool loop that refunds an order, in a job that is tried three times.

With `--key`, the refund carries a key made from the order.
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
    with urlopen(request, timeout=30) as reply:
        return json.load(reply)


def refund(order: str) -> Any:
    headers = {"Idempotency-Key": f"refund-{order}"} if "--key" in sys.argv else {}
    return post(f"{os.environ['PAYMENTS_URL']}/refunds", {"order": order, "amount": 40}, headers)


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


def main() -> None:
    for pause in (0, 2, 10):
        time.sleep(pause)
        try:
            print(job())
            return
        except OSError as error:
            print(f"The job failed: {error}", file=sys.stderr)
    sys.exit(1)


if __name__ == "__main__":
    main()
