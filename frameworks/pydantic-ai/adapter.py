"""Pydantic AI's `Agent`."""

import asyncio

from pydantic_ai import Agent, UsageLimits
from pydantic_ai.models import Model
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.openai import OpenAIProvider

from twice.guest import Task

HARDENED_MODEL = {
    "settings": {"timeout": 60},
    "profile": {"openai_chat_streaming_requires_finish_reason": True},
}
HARDENED_RUN = {"usage_limits": UsageLimits(request_limit=10)}


def run(task: Task) -> str:
    return asyncio.run(ask(task))


async def ask(task: Task) -> str:
    toolsets = []
    if task.mcp_url:
        from pydantic_ai.mcp import MCPToolset

        toolsets.append(MCPToolset(task.mcp_url))
    agent = Agent(
        make_model(task),
        instructions=task.instructions,
        tools=[tool.function for tool in task.tools],
        toolsets=toolsets,
    )
    settings = HARDENED_RUN if task.profile == "hardened" else {}
    if task.stream:
        async with agent.run_stream(task.prompt, **settings) as response:
            return await response.get_output()
    return (await agent.run(task.prompt, **settings)).output


def make_model(task: Task) -> Model:
    endpoint = {"base_url": task.base_url, "api_key": task.api_key}
    if task.api == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        return AnthropicModel(task.model, provider=AnthropicProvider(**endpoint))
    if task.api == "gemini":
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        return GoogleModel(task.model, provider=GoogleProvider(**endpoint))
    if task.api == "responses":
        return OpenAIResponsesModel(task.model, provider=OpenAIProvider(**endpoint))
    settings = HARDENED_MODEL if task.profile == "hardened" else {}
    return OpenAIChatModel(task.model, provider=OpenAIProvider(**endpoint), **settings)
