"""Agno's `Agent` on its default model class, `OpenAIResponses`."""

import asyncio
from typing import Any

from agno.agent import Agent
from agno.models.openai import OpenAIResponses
from agno.run.agent import RunErrorEvent, RunOutput
from agno.run.base import RunStatus

from twice.guest import Task

HARDENED: dict[str, dict[str, Any]] = {"model": {"timeout": 60}, "agent": {"tool_call_limit": 10}}


def make_agent(task: Task, tools: list[Any]) -> Agent:
    settings = HARDENED if task.profile == "hardened" else {}
    endpoint = {"base_url": task.base_url, "api_key": task.api_key}
    model = OpenAIResponses(id=task.model, **endpoint, **settings.get("model", {}))
    return Agent(model=model, instructions=task.instructions, tools=tools, **settings.get("agent", {}))


def answer(outputs: list[Any]) -> str:
    """Agno reports a failure in its result or in an event, where others raise."""
    for output in outputs:
        if isinstance(output, RunErrorEvent) or getattr(output, "status", None) == RunStatus.error:
            raise RuntimeError(output.content)
    return str(next(output for output in outputs if isinstance(output, RunOutput)).content or "")


async def run_over_mcp(task: Task) -> str:
    """Agno's MCP tools have no synchronous form."""
    from agno.tools.mcp import MCPTools

    async with MCPTools(url=task.mcp_url) as tools:
        agent = make_agent(task, [tools])
        if task.stream:
            return answer(
                [part async for part in agent.arun(task.prompt, stream=True, yield_run_output=True)]
            )
        return answer([await agent.arun(task.prompt)])


def run(task: Task) -> str:
    if task.mcp_url:
        return asyncio.run(run_over_mcp(task))
    agent = make_agent(task, [tool.function for tool in task.tools])
    if task.stream:
        return answer(list(agent.run(task.prompt, stream=True, yield_run_output=True)))
    return answer([agent.run(task.prompt)])
