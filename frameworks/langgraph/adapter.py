"""LangGraph's quick start: the graph that LangChain's `create_agent` builds."""

import asyncio
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_openai import ChatOpenAI

from twice.guest import Task

HARDENED_MODEL = {"timeout": 60}
HARDENED_CONFIG = {"recursion_limit": 20}


def run(task: Task) -> str:
    config = HARDENED_CONFIG if task.profile == "hardened" else None
    question = {"messages": [{"role": "user", "content": task.prompt}]}
    if task.mcp_url:
        state = asyncio.run(run_over_mcp(task, question, config))
    else:
        agent = make_agent(task, [tool.function for tool in task.tools])
        if task.stream:
            # It is the "messages" mode that makes the model stream.
            parts = agent.stream(question, config, stream_mode=["messages", "values"])
            state = [part for mode, part in parts if mode == "values"][-1]
        else:
            state = agent.invoke(question, config)
    return str(state["messages"][-1].text)


async def run_over_mcp(task: Task, question: dict[str, Any], config: dict[str, int] | None) -> Any:
    """LangChain's MCP tools have no synchronous form."""
    from langchain_mcp_adapters.client import MultiServerMCPClient

    client = MultiServerMCPClient({"service": {"transport": "streamable_http", "url": task.mcp_url}})
    agent = make_agent(task, await client.get_tools())
    if task.stream:
        parts = agent.astream(question, config, stream_mode=["messages", "values"])
        return [part async for mode, part in parts if mode == "values"][-1]
    return await agent.ainvoke(question, config)


def make_agent(task: Task, tools: list[Any]) -> Any:
    return create_agent(make_model(task), tools, system_prompt=task.instructions)


def make_model(task: Task) -> BaseChatModel:
    if task.api == "anthropic":
        from langchain_anthropic import ChatAnthropic

        return ChatAnthropic(model=task.model, base_url=task.base_url, api_key=task.api_key)
    if task.api == "gemini":
        from langchain_google_genai import ChatGoogleGenerativeAI

        return ChatGoogleGenerativeAI(model=task.model, base_url=task.base_url, api_key=task.api_key)
    settings = HARDENED_MODEL if task.profile == "hardened" else {}
    return ChatOpenAI(model=task.model, base_url=task.base_url, api_key=task.api_key, **settings)
