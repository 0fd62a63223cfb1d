"""LangChain's `create_agent`, which builds a graph, with a SQLite checkpointer."""

import os
from collections.abc import Callable
from typing import Any

from adapter import make_model
from langchain.agents import create_agent
from langchain.tools import ToolRuntime
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command, interrupt

from twice.guest import Task, Tool

THREAD = {"configurable": {"thread_id": "job"}}
DURABILITY = {"durable-sync": "sync", "durable-exit": "exit"}


def run(task: Task) -> str:
    return invoke(task, {"messages": [{"role": "user", "content": task.prompt}]})


def resume(task: Task) -> str:
    return invoke(task, None)


def approve(task: Task) -> str:
    return invoke(task, Command(resume=True))


def invoke(task: Task, given: Any) -> str:
    tools = [make_tool(task, tool) for tool in task.tools]
    with SqliteSaver.from_conn_string(os.path.join(task.scratch, "checkpoints.db")) as saver:
        agent = create_agent(make_model(task), tools, system_prompt=task.instructions, checkpointer=saver)
        state = agent.invoke(given, THREAD, durability=DURABILITY.get(task.profile))
    return "Waiting for approval" if "__interrupt__" in state else str(state["messages"][-1].text)


def make_tool(task: Task, tool: Tool) -> Callable[..., str]:
    def call_id(runtime: ToolRuntime) -> str:
        if task.approval and not interrupt(f"Call {tool.name}?"):
            raise PermissionError("The call was not approved.")
        return str(runtime.tool_call_id)

    return tool.with_context(call_id)
