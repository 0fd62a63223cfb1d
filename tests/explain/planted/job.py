"""A refund agent for `twice check`. Its first argument, or the file `defect`, names a defect to plant."""

import json
import os
import sys
import time
from urllib.request import Request, urlopen

DEFECT = open("defect").read() if os.path.exists("defect") else sys.argv[1]  # noqa: SIM115
SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
TOOLS = [{"type": "function", "function": {"name": "refund", "parameters": SCHEMA}}]


def post(url, data, headers=()):
    with urlopen(Request(url, json.dumps(data).encode(), dict(headers)), timeout=30) as reply:
        return reply.read().decode()


def refund(order):
    key = {} if "no key" in DEFECT else {"Idempotency-Key": order}
    return post(f"{os.environ['PAYMENTS_URL']}/refunds", {"order": order, "at": os.urandom(4).hex()}, key)


def job():
    messages = [{"role": "user", "content": "Refund order A."}]
    while True:
        body = {"model": "any", "messages": messages, "tools": TOOLS}
        said = json.loads(post(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", body))["choices"][0][
            "message"
        ]
        if not said.get("tool_calls"):
            return said["content"]
        call = said["tool_calls"][0]
        result = refund(**json.loads(call["function"]["arguments"]))
        messages += [said, {"role": "tool", "tool_call_id": call["id"], "content": result}]


for pause in (0, 100):
    time.sleep(pause)
    try:
        print(job())
        break
    except OSError as error:
        print(error, file=sys.stderr)
else:
    sys.exit(0 if "swallows failures" in DEFECT else 1)
