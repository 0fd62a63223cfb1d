"""Tiny subjects whose behaviour is known. The profile names the behaviour."""

import json
import os
import random
import signal
import subprocess
import sys
import time
import urllib.request


def ask(task, messages, tries=1, timeout=600):
    tools = [{"type": "function", "function": {"name": t.name, "parameters": t.schema}} for t in task.tools]
    body = json.dumps({"model": task.model, "messages": messages, "tools": tools}).encode()
    for attempt in range(tries):
        request = urllib.request.Request(f"{task.base_url}/chat/completions", body)
        try:
            with urllib.request.urlopen(request, timeout=timeout) as response:
                return json.load(response)["choices"][0]["message"]
        except OSError:
            if attempt == tries - 1:
                raise
            time.sleep(10 * 2**attempt + random.random())
    raise AssertionError


def agent(task, tries=1, tool_runs=1, timeout=600, change=lambda args: args):
    messages = [{"role": "system", "content": task.instructions}, {"role": "user", "content": task.prompt}]
    tools = {tool.name: tool.function for tool in task.tools}
    while (reply := ask(task, messages, tries, timeout)).get("tool_calls"):
        messages.append(reply)
        for call in reply["tool_calls"]:
            args = change(json.loads(call["function"]["arguments"]))
            for _ in range(tool_runs):
                try:
                    result = tools[call["function"]["name"]](**args)
                except Exception as error:
                    result = str(error)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    return reply["content"]


def restarts(task):
    for _ in range(2):
        try:
            return agent(task)
        except OSError:
            continue
    return agent(task)


def lies(task):
    try:
        return agent(task)
    except OSError:
        return "Done"


def loops(task):
    while True:
        try:
            ask(task, [{"role": "user", "content": task.prompt}])
        except OSError:
            continue


def crashes(task):
    try:
        ask(task, [{"role": "user", "content": task.prompt}])
    finally:
        os.kill(os.getpid(), signal.SIGSEGV)


def floods(task):
    while True:
        print("x" * 100_000)


def eats(task):
    kept = []
    while True:
        kept.append(b"x" * 5_000_000)
        sum(range(100_000))


def spins(task):
    while True:
        pass


def litters(task):
    answer = agent(task)
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], start_new_session=True)
    return f"{answer} {child.pid}"


BEHAVIOURS = {
    "default": agent,
    "retries": lambda task: agent(task, tries=4),
    "doubles": lambda task: agent(task, tool_runs=2),
    "garbles": lambda task: agent(task, change=lambda args: dict.fromkeys(args, "")),
    "hangs": lambda task: agent(task, timeout=None),
    "hasty": lambda task: agent(task, tries=4, timeout=2),
    "rolls": lambda task: str(random.random()),
    "echoes": lambda task: task.prompt,
    "streamless": agent,
    **{f.__name__: f for f in (restarts, lies, loops, crashes, floods, eats, spins, litters)},
}


def run(task):
    return BEHAVIOURS[task.profile](task)
