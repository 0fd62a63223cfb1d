"""smolagents: a `ToolCallingAgent` on its OpenAI model or on LiteLLM, or a `CodeAgent`."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import smolagents
from smolagents import CodeAgent, LiteLLMModel, MCPClient, OpenAIModel, ToolCallingAgent

from twice.guest import Task, Tool

HARDENED: dict[str, dict[str, Any]] = {
    "model": {"retry": False, "client_kwargs": {"timeout": 60}},
    "agent": {"max_steps": 10},
}


class WrittenTool(smolagents.Tool):
    """A subclass, because the `@tool` decorator needs the function's source text."""

    output_type = "string"
    skip_forward_signature_validation = True

    def __init__(self, tool: Tool) -> None:
        self.name, self.description, self.function = tool.name, tool.description, tool.function
        self.inputs = {
            name: {"description": "", **schema} for name, schema in tool.schema.get("properties", {}).items()
        }
        for name in self.inputs.keys() - tool.schema.get("required", []):
            self.inputs[name]["nullable"] = True
        super().__init__()

    def forward(self, *positional: Any, **named: Any) -> str:
        # smolagents passes arguments that do not parse as one positional string, which a written tool takes.
        return self.function(*positional, **named)


def open_tools(task: Task) -> AbstractContextManager[list[smolagents.Tool]]:
    if task.mcp_url:
        return MCPClient({"url": task.mcp_url, "transport": "streamable-http"})
    return nullcontext([WrittenTool(tool) for tool in task.tools])


def make_model(task: Task, **settings: Any) -> smolagents.Model:
    if task.profile == "litellm":
        return LiteLLMModel(model_id=f"openai/{task.model}", api_base=task.base_url, api_key=task.api_key)
    return OpenAIModel(model_id=task.model, api_base=task.base_url, api_key=task.api_key, **settings)


def run(task: Task) -> str:
    settings = HARDENED if task.profile == "hardened" else {}
    with open_tools(task) as tools:
        agent = (CodeAgent if task.profile == "code" else ToolCallingAgent)(
            tools=tools,
            model=make_model(task, **settings.get("model", {})),
            instructions=task.instructions,
            stream_outputs=task.stream,
            **settings.get("agent", {}),
        )
        answer = agent.run(task.prompt)
    return "" if answer is None else str(answer)
