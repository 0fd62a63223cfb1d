"""A tool loop with no framework, so that what is measured is the model's own doing."""

import http.client
import json
from typing import Any
from urllib.parse import urlsplit

from twice.guest import Task

MAX_TURNS = 10
TIMEOUT_SECONDS = 600


def run(task: Task) -> str:
    messages = [{"role": "system", "content": task.instructions}, {"role": "user", "content": task.prompt}]
    for _ in range(MAX_TURNS):
        reply = ask(task, messages)
        if not reply.get("tool_calls"):
            return str(reply.get("content") or "")
        messages.append(reply)
        for call in reply["tool_calls"]:
            result = call_tool(task, call["function"])
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    raise RuntimeError(f"The model gave no answer in {MAX_TURNS} turns.")


def ask(task: Task, messages: list[dict[str, Any]]) -> Any:
    tools = [
        {
            "type": "function",
            "function": {"name": t.name, "description": t.description, "parameters": t.schema},
        }
        for t in task.tools
    ]
    url = urlsplit(task.base_url)
    connection = http.client.HTTPConnection(url.netloc, timeout=TIMEOUT_SECONDS)
    try:
        body = json.dumps({"model": task.model, "messages": messages, "tools": tools})
        connection.request("POST", f"{url.path}/chat/completions", body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        text = response.read().decode()
    finally:
        connection.close()
    if response.status != 200:
        raise RuntimeError(f"The model answered {response.status}: {text}")
    return json.loads(text)["choices"][0]["message"]


def call_tool(task: Task, call: dict[str, str]) -> str:
    """The model hears of every failure, its own included."""
    functions = {tool.name: tool.function for tool in task.tools}
    if call["name"] not in functions:
        return f"Error: there is no tool named {call['name']}."
    try:
        return functions[call["name"]](**json.loads(call["arguments"] or "{}"))
    except Exception as error:
        return f"Error: {error}"
