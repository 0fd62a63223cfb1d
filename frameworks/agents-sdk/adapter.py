"""The OpenAI Agents SDK's `Runner`."""

import asyncio
from contextlib import AsyncExitStack

from agents import (
    Agent,
    ModelSettings,
    Runner,
    function_tool,
    set_default_openai_api,
    set_default_openai_client,
)
from agents.mcp import MCPServerStreamableHttp
from openai import AsyncOpenAI

from twice.guest import Task

HARDENED = {"model_settings": ModelSettings(timeout=60)}


def run(task: Task) -> str:
    set_default_openai_client(AsyncOpenAI(base_url=task.base_url, api_key=task.api_key))
    if task.api == "chat":
        set_default_openai_api("chat_completions")
    return asyncio.run(ask(task))


async def ask(task: Task) -> str:
    async with AsyncExitStack() as stack:
        servers = []
        if task.mcp_url:
            servers.append(await stack.enter_async_context(MCPServerStreamableHttp({"url": task.mcp_url})))
        agent = Agent(
            name="assistant",
            model=task.model,
            instructions=task.instructions,
            tools=[function_tool(tool.function) for tool in task.tools],
            mcp_servers=servers,
            **(HARDENED if task.profile == "hardened" else {}),
        )
        if task.stream:
            result = Runner.run_streamed(agent, task.prompt)
            async for _ in result.stream_events():
                pass
        else:
            result = await Runner.run(agent, task.prompt)
        return result.final_output or ""
