"""Microsoft Agent Framework's `Agent` as the one step of a workflow, with checkpoints in files."""

import os
from collections.abc import Awaitable, Callable
from typing import Any

from adapter import make_client
from agent_framework import (
    Agent,
    FileCheckpointStorage,
    FunctionInvocationContext,
    WorkflowBuilder,
    function_middleware,
    tool,
)

from twice.guest import Task

NAME = "job"


async def run(task: Task) -> str:
    return await ask(task, message=task.prompt)


async def resume(task: Task) -> str:
    latest = await storage(task).get_latest(workflow_name=NAME)
    return await ask(task, checkpoint_id=latest.checkpoint_id)


async def approve(task: Task) -> str:
    saved = await storage(task).list_checkpoints(workflow_name=NAME)
    requests = (pair for checkpoint in saved for pair in checkpoint.pending_request_info_events.items())
    responses = {name: event.data.to_function_approval_response(True) for name, event in requests}
    latest = await storage(task).get_latest(workflow_name=NAME)
    return await ask(task, checkpoint_id=latest.checkpoint_id, responses=responses)


async def ask(task: Task, **given: Any) -> str:
    builder = WorkflowBuilder(name=NAME, start_executor=make_agent(task), checkpoint_storage=storage(task))
    result = await builder.build().run(**given)
    return "Waiting for approval" if result.get_request_info_events() else str(result.get_outputs()[-1].text)


def storage(task: Task) -> FileCheckpointStorage:
    return FileCheckpointStorage(os.path.join(task.scratch, "checkpoints"))


@function_middleware
async def pass_on(context: FunctionInvocationContext, call_next: Callable[[], Awaitable[None]]) -> None:
    """A tool is told its call's id only if the agent has some function middleware."""
    await call_next()


def call_id(context: FunctionInvocationContext) -> str:
    return str(context.metadata["call_id"])


def make_agent(task: Task, **settings: Any) -> Agent:
    mode = "always_require" if task.approval else "never_require"
    return Agent(
        name="assistant",
        client=make_client(task),
        instructions=task.instructions,
        tools=[tool(each.with_context(call_id), approval_mode=mode) for each in task.tools],
        middleware=[pass_on],
        **settings,
    )
