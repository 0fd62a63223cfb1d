"""A subject whose layers are known: a client with 2 attempts, a back-off with 3, and 2 starts of the task."""

import json
import time
import urllib.error
import urllib.request


def client(task, messages):
    tools = [{"type": "function", "function": {"name": t.name, "parameters": t.schema}} for t in task.tools]
    body = json.dumps({"model": task.model, "messages": messages, "tools": tools}).encode()
    for count in range(2):
        headers = {"x-stainless-retry-count": str(count)}
        request = urllib.request.Request(f"{task.base_url}/chat/completions", body, headers)
        try:
            with urllib.request.urlopen(request, timeout=60 if task.profile == "hardened" else None) as reply:
                return json.load(reply)["choices"][0]["message"]
        except OSError as error:
            if count:
                raise
            time.sleep(int(getattr(error, "headers", {}).get("retry-after", 4)))
    raise AssertionError


def backing_off(task, messages):
    for wait in (20, 40):
        try:
            return client(task, messages)
        except urllib.error.HTTPError as error:
            if b"rate limit" not in error.read().lower():
                raise
            time.sleep(wait)
    return client(task, messages)


def agent(task, ask):
    messages = [{"role": "user", "content": task.prompt}]
    while (reply := ask(task, messages)).get("tool_calls"):
        (call,) = reply["tool_calls"]
        result = task.tools[0].function(**json.loads(call["function"]["arguments"]))
        messages += [reply, {"role": "tool", "tool_call_id": call["id"], "content": result}]
    return reply["content"]


def run(task):
    if task.profile == "hardened":
        return agent(task, client)
    try:
        return agent(task, backing_off)
    except OSError:
        return agent(task, backing_off)
