"""Strands Agents' `Agent` on its OpenAI model."""

from typing import Any

from strands import Agent, tool
from strands.models.openai import OpenAIModel
from strands.tools.mcp import MCPClient

from twice.guest import Task

HARDENED: dict[str, dict[str, Any]] = {
    "client": {"timeout": 60},
    "agent": {"retry_strategy": None},
    "call": {"limits": {"turns": 10}},
}


def run(task: Task) -> str:
    settings = HARDENED if task.profile == "hardened" else {}
    client = {"base_url": task.base_url, "api_key": task.api_key, **settings.get("client", {})}
    tools = [MCPClient(url=task.mcp_url)] if task.mcp_url else [tool(each.function) for each in task.tools]
    agent = Agent(
        model=OpenAIModel(client_args=client, model_id=task.model),
        system_prompt=task.instructions,
        tools=tools,
        **settings.get("agent", {}),
    )
    # The agent always streams from the model, so `task.stream` has nothing to switch.
    result = agent(task.prompt, **settings.get("call", {}))
    # It reports a limit in its result, where others raise.
    if result.stop_reason.startswith("limit_"):
        raise RuntimeError(f"The agent stopped: {result.stop_reason}")
    return str(result)
