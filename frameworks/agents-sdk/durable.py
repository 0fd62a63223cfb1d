"""The OpenAI Agents SDK's `Runner` with a SQLite session, and a saved `RunState` while a call waits."""

from pathlib import Path
from typing import Any

from agents import Agent, Runner, RunState, SQLiteSession, function_tool, set_default_openai_client
from agents.tool_context import ToolContext
from openai import AsyncOpenAI

from twice.guest import Task

PAUSED = "paused.json"


async def run(task: Task) -> str:
    return await ask(task, make_agent(task), task.prompt)


async def resume(task: Task) -> str:
    """The SDK has no call for this. With no new input, it goes on from the session's history."""
    return await ask(task, make_agent(task), [])


async def approve(task: Task) -> str:
    agent = make_agent(task)
    state = await RunState.from_string(agent, Path(task.scratch, PAUSED).read_text("utf-8"))
    for waiting in state.get_interruptions():
        state.approve(waiting)
    return await ask(task, agent, state)


async def ask(task: Task, agent: Agent, given: Any) -> str:
    result = await Runner.run(agent, given, session=SQLiteSession("job", Path(task.scratch, "session.db")))
    if result.interruptions:
        Path(task.scratch, PAUSED).write_text(result.to_state().to_string(), "utf-8")
        return "Waiting for approval"
    return result.final_output or ""


def call_id(context: ToolContext) -> str:
    return str(context.tool_call_id)


def make_agent(task: Task) -> Agent:
    set_default_openai_client(AsyncOpenAI(base_url=task.base_url, api_key=task.api_key))
    tools = [function_tool(tool.with_context(call_id), needs_approval=task.approval) for tool in task.tools]
    return Agent(name="assistant", model=task.model, instructions=task.instructions, tools=tools)
