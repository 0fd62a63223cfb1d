"""LlamaIndex's `FunctionAgent` on its OpenAI LLM."""

from typing import Any

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.utils import get_tokenizer
from llama_index.llms.openai import OpenAI

from twice.guest import Task

HARDENED: dict[str, dict[str, Any]] = {
    "llm": {"max_retries": 2},
    "agent": {"timeout": 600, "streaming": False},
    "run": {"max_iterations": 10},
}

# Each agent's memory would load this. Here it counts as an import, which forked runs share.
get_tokenizer()


async def run(task: Task) -> str:
    settings = HARDENED if task.profile == "hardened" else {}
    tools: list[Any] = [tool.function for tool in task.tools]
    if task.mcp_url:
        from llama_index.tools.mcp import BasicMCPClient, McpToolSpec

        tools = await McpToolSpec(client=BasicMCPClient(task.mcp_url)).to_tool_list_async()
    llm = OpenAI(model=task.model, api_base=task.base_url, api_key=task.api_key, **settings.get("llm", {}))
    # The agent streams from the model by default, so `task.stream` has nothing to switch.
    agent = FunctionAgent(tools=tools, llm=llm, system_prompt=task.instructions, **settings.get("agent", {}))
    output = await agent.run(task.prompt, **settings.get("run", {}))
    return str(output)
