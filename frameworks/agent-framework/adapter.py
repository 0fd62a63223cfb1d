"""Microsoft Agent Framework's `Agent`."""

import asyncio
from typing import Any

from agent_framework import Agent, MCPStreamableHTTPTool
from agent_framework.openai import OpenAIChatClient, OpenAIChatCompletionClient
from openai import AsyncOpenAI

from twice.guest import Task

HARDENED_CLIENT = {"timeout": 60}
HARDENED_LOOP = {"max_iterations": 10}


def run(task: Task) -> str:
    return asyncio.run(ask(task))


async def ask(task: Task) -> str:
    tools: list[Any] = [tool.function for tool in task.tools]
    if task.mcp_url:
        tools.append(MCPStreamableHTTPTool(name="service", url=task.mcp_url))
    async with Agent(client=make_client(task), instructions=task.instructions, tools=tools) as agent:
        if task.stream:
            stream = agent.run(task.prompt, stream=True)
            async for _ in stream:
                pass
            response = await stream.get_final_response()
        else:
            response = await agent.run(task.prompt)
    return str(response.text)


def make_client(task: Task) -> Any:
    endpoint = {"base_url": task.base_url, "api_key": task.api_key}
    if task.api == "anthropic":
        from agent_framework.anthropic import AnthropicClient

        return AnthropicClient(model=task.model, **endpoint)
    if task.api == "gemini":
        from agent_framework.gemini import GeminiChatClient
        from google import genai

        client = genai.Client(api_key=task.api_key, http_options={"base_url": task.base_url})
        return GeminiChatClient(model=task.model, client=client)
    if task.api == "chat":
        return OpenAIChatCompletionClient(model=task.model, **endpoint)
    if task.profile == "hardened":
        return OpenAIChatClient(
            model=task.model,
            async_client=AsyncOpenAI(**endpoint, **HARDENED_CLIENT),
            function_invocation_configuration=HARDENED_LOOP,
        )
    return OpenAIChatClient(model=task.model, **endpoint)
