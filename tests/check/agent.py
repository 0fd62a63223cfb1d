"""A tool loop on the standard library. Words on its command line switch its habits on."""

import json
import os
import sys
import time
from pathlib import Path
from urllib.request import Request, urlopen

HABITS = sys.argv[1:]
SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
TOOLS = [{"function": {"name": name, "parameters": SCHEMA}} for name in ("refund", "look_up")]


def send(url, body=None, headers=None):
    request = Request(url, body and json.dumps(body).encode(), headers or {})
    with urlopen(request, timeout=None if "patient" in HABITS else 30) as reply:
        return reply.read().decode()


def look_up(order, call_id):
    return send(f"{os.environ['SHOP']}/orders/{order}")


def refund(order, call_id):
    if "ledger" in HABITS:
        with Path(os.environ["TWICE_SCRATCH"], "ledger").open("a") as file:
            print(order, time.time(), file=file)
        return "Refunded."
    key = {"Idempotency-Key": call_id if "call's id" in HABITS else order} if "key" in HABITS else {}
    try:
        reply = send(
            f"{os.environ['SHOP']}/orders/{time.time_ns()}/refund", {"order": order, "at": time.time()}, key
        )
    except OSError:
        if "ON_FAILURE" in os.environ:
            return os.environ["ON_FAILURE"]
        raise
    return os.environ.get("ON_SUCCESS", reply)


def job():
    messages = [{"role": "user", "content": "Refund order A."}]
    while True:
        asked = {"model": "m", "messages": messages, "tools": TOOLS}
        bearer = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
        reply = send(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", asked, bearer)
        said = json.loads(reply)["choices"][0]["message"]
        if not said.get("tool_calls"):
            return said["content"]
        call = said["tool_calls"][0]["function"]
        result = globals()[call["name"]](**json.loads(call["arguments"]), call_id=said["tool_calls"][0]["id"])
        if "retell" in HABITS and "failed" in result:
            messages[-1]["content"] += result
        else:
            messages += [said, {"role": "tool", "content": result}]


if "nap" in HABITS:
    send(os.environ["SHOP"])
    time.sleep(1000)
for pause in (0, 100) if "again" in HABITS else (0,):
    time.sleep(pause)
    try:
        print(job())
        break
    except OSError as error:
        print(error, file=sys.stderr)
else:
    sys.exit(1)
