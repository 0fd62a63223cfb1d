"""NeMo Agent Toolkit: a `tool_calling_agent` workflow on an `openai` LLM."""

import asyncio
import inspect
from collections.abc import AsyncIterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from nat.plugin_api import Builder, FunctionBaseConfig, FunctionInfo, register_function
from nat.runtime.loader import PluginTypes, discover_and_register_plugins, load_workflow
from pydantic import create_model

from twice.guest import Task, Tool

HARDENED: dict[str, dict[str, Any]] = {
    "llm": {"request_timeout": 60},
    "workflow": {"max_iterations": 10},
}

# A workflow file names its tools, so their functions are looked up here.
TOOLS: dict[str, Tool] = {}


class WrittenToolConfig(FunctionBaseConfig, name="written_tool"):  # type: ignore[call-arg]
    tool: str


@register_function(config_type=WrittenToolConfig)
async def written_tool(config: WrittenToolConfig, _builder: Builder) -> AsyncIterator[FunctionInfo]:
    tool = TOOLS[config.tool]
    fields: dict[str, Any] = {
        name: (each.annotation, ... if each.default is each.empty else each.default)
        for name, each in inspect.signature(tool.function).parameters.items()
    }
    schema: Any = create_model(tool.name, **fields)

    async def call(arguments: schema) -> str:
        return await asyncio.to_thread(tool.function, **arguments.model_dump())

    yield FunctionInfo.from_fn(call, description=tool.description)


# Loading a workflow would do this. Here it counts as an import, which forked runs share.
discover_and_register_plugins(PluginTypes.CONFIG_OBJECT)


def configure(task: Task) -> dict[str, Any]:
    settings = HARDENED if task.profile == "hardened" else {}
    functions = {tool.name: {"_type": "written_tool", "tool": tool.name} for tool in task.tools}
    groups = {"server": {"_type": "mcp_client", "server": {"url": task.mcp_url}}} if task.mcp_url else {}
    llm = {"_type": "openai", "model_name": task.model, "base_url": task.base_url, "api_key": task.api_key}
    workflow = {
        "_type": "tool_calling_agent",
        "llm_name": "model",
        "tool_names": [*functions, *groups],
        "system_prompt": task.instructions,
    }
    return {
        "functions": functions,
        "function_groups": groups,
        "llms": {"model": llm | settings.get("llm", {})},
        "workflow": workflow | settings.get("workflow", {}),
    }


async def ask(path: Path, prompt: str) -> str:
    # The agent always streams from the model, so `task.stream` has nothing to switch.
    async with load_workflow(path) as workflow, workflow.session() as session, session.run(prompt) as runner:
        return str(await runner.result(to_type=str))


def run(task: Task) -> str:
    TOOLS.update({tool.name: tool for tool in task.tools})
    with TemporaryDirectory() as folder:
        path = Path(folder, "workflow.yml")
        path.write_text(yaml.safe_dump(configure(task)))
        return asyncio.run(ask(path, task.prompt))
