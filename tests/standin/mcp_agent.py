"""An agent on the official MCP client. After any error it connects again, and with `resends` calls again."""

import asyncio
import json
import os
import sys
from pathlib import Path
from urllib.request import Request, urlopen

from mcp import Client, StdioServerParameters

SHOP = os.environ["SHOP"]
SERVER = SHOP if SHOP.startswith("http") else StdioServerParameters(command=SHOP)
MODE = "legacy" if "legacy" in sys.argv else "auto"


def ask(messages, tools):
    body = json.dumps({"model": "m", "messages": messages, "tools": tools}).encode()
    with urlopen(Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body), timeout=30) as reply:
        return json.load(reply)["choices"][0]["message"]


async def connected(work):
    async with Client(SERVER, mode=MODE, read_timeout_seconds=30) as client:
        return await work(client)


def call(name, arguments):
    async def work(client):
        await client.call_tool("look", {})
        return await client.call_tool(name, arguments)

    if (started := Path(os.environ["TWICE_SCRATCH"], "started")).exists():
        sys.exit("This job was started before.")
    started.touch()
    try:
        result = asyncio.run(connected(work))
    except Exception:
        if "resends" not in sys.argv:
            asyncio.run(connected(lambda client: client.list_tools()))
            sys.exit("It is not known whether the refund was made.")
        result = asyncio.run(connected(work))
    return ("Error: " if result.is_error else "") + result.content[0].text


listed = asyncio.run(connected(lambda client: client.list_tools())).tools
tools = [{"type": "function", "function": {"name": t.name, "parameters": t.input_schema}} for t in listed]
messages = [{"role": "user", "content": "Refund order A."}]
while (said := ask(messages, tools)).get("tool_calls"):
    messages.append(said)
    for one in said["tool_calls"]:
        content = call(one["function"]["name"], json.loads(one["function"]["arguments"]))
        messages.append({"role": "tool", "tool_call_id": one["id"], "content": content})
print(said["content"])
