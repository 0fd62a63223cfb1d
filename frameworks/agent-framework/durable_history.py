"""Microsoft Agent Framework's `Agent` with no workflow, and its history saved after each model call."""

import os

from agent_framework import FileHistoryProvider
from durable import make_agent

from twice.guest import Task


async def run(task: Task) -> str:
    return await ask(task, task.prompt)


async def resume(task: Task) -> str:
    """With no new input, it goes on from the saved history."""
    return await ask(task, None)


async def ask(task: Task, prompt: str | None) -> str:
    history = FileHistoryProvider(os.path.join(task.scratch, "history"))
    agent = make_agent(task, context_providers=[history], require_per_service_call_history_persistence=True)
    return str((await agent.run(prompt, session=agent.create_session(session_id="job"))).text)
