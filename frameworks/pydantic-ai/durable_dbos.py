"""Pydantic AI's `Agent` in a DBOS workflow, on SQLite. In the profile `dbos-step` each tool is a step."""

from collections.abc import Awaitable, Callable
from typing import Any

from adapter import make_model
from dbos import DBOS, SetWorkflowID
from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, RunContext, Tool
from pydantic_ai.durable_exec.dbos import DBOSDurability

from twice.guest import Task

JOB = "job"
A_DAY = 86_400


async def run(task: Task) -> str:
    job = launch(task)
    with SetWorkflowID(JOB):
        handle = await DBOS.start_workflow_async(job, task.prompt)
    if task.approval:
        await DBOS.get_event_async(JOB, "waiting", A_DAY)
        return "Waiting for approval"
    return str(await handle.get_result())


async def resume(task: Task) -> str:
    """The launch itself takes up the workflows that had not ended."""
    launch(task)
    return await result()


async def approve(task: Task) -> str:
    launch(task)
    await DBOS.send_async(JOB, True, "approval")
    return await result()


async def result() -> str:
    handle = await DBOS.retrieve_workflow_async(JOB)
    return str(await handle.get_result())


def call_id(context: RunContext[None]) -> str:
    return str(context.tool_call_id)


def launch(task: Task) -> Callable[[str], Awaitable[str]]:
    database = f"sqlite:///{task.scratch}/dbos.db"
    DBOS(config={"name": "shop", "system_database_url": database, "log_level": "WARNING"})
    functions: list[Any] = [tool.with_context(call_id) for tool in task.tools]
    if task.profile == "dbos-step":
        functions = [DBOS.step()(function) for function in functions]
    agent = Agent(
        make_model(task),
        name="assistant",
        instructions=task.instructions,
        tools=[Tool(function, requires_approval=task.approval) for function in functions],
        output_type=[str, DeferredToolRequests],
        capabilities=[DBOSDurability()],
    )

    @DBOS.workflow(name=JOB)
    async def job(prompt: str) -> str:
        done = await agent.run(prompt)
        while isinstance(done.output, DeferredToolRequests):
            await DBOS.set_event_async("waiting", True)
            approved = bool(await DBOS.recv_async("approval", A_DAY))
            given = DeferredToolResults(approvals={c.tool_call_id: approved for c in done.output.approvals})
            done = await agent.run(message_history=done.all_messages(), deferred_tool_results=given)
        return str(done.output)

    DBOS.launch()
    return job
