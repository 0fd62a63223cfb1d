"""Hermes Agent as a library: `run_agent.AIAgent`, with only the task's tools enabled."""

import os
from pathlib import Path
from typing import Any

import yaml
from run_agent import AIAgent
from tools.mcp_tool import discover_mcp_tools
from tools.registry import registry

from twice.guest import Task, Tool

HARDENED: dict[str, dict[str, Any]] = {
    "environment": {"HERMES_STREAM_READ_TIMEOUT": "60", "HERMES_STREAM_RETRIES": "0"},
    "agent": {"max_iterations": 10},
}


def register(tool: Tool) -> None:
    registry.register(
        name=tool.name,
        toolset="task",
        schema={"name": tool.name, "description": tool.description, "parameters": tool.schema},
        handler=lambda arguments, **_context: tool.function(**arguments),
    )


def make_home(task: Task) -> str:
    """Hermes keeps its configuration and caches in its home, so each run has a new one."""
    # The probe starts pip and Python only to describe this machine in the system prompt.
    config: dict[str, Any] = {"agent": {"environment_probe": False}}
    if task.mcp_url:
        config["mcp_servers"] = {"task": {"url": task.mcp_url}}
    home = Path.home() / "hermes"
    home.mkdir()
    (home / "config.yaml").write_text(yaml.safe_dump(config))
    return str(home)


def run(task: Task) -> str:
    settings = HARDENED if task.profile == "hardened" else {}
    os.environ.update(settings.get("environment", {}), HERMES_HOME=make_home(task))
    for tool in task.tools:
        register(tool)
    if task.mcp_url:
        discover_mcp_tools()
    agent = AIAgent(
        model=task.model,
        base_url=task.base_url,
        api_key=task.api_key,
        api_mode="anthropic_messages" if task.api == "anthropic" else None,
        enabled_toolsets=["mcp-task" if task.mcp_url else "task"],
        ephemeral_system_prompt=task.instructions,
        quiet_mode=True,
        **settings.get("agent", {}),
    )
    # Hermes streams from the model with or without a callback.
    result = agent.run_conversation(
        task.prompt, stream_callback=(lambda _text: None) if task.stream else None
    )
    # It reports a failure in its result, where the others raise.
    if result.get("error") or result.get("failed"):
        raise RuntimeError(result.get("error") or result["final_response"])
    return str(result["final_response"] or "")
