"""Pydantic AI's `Agent` in a Temporal workflow. Each process is a worker, and the server outlives them."""

import asyncio
import os
import socket
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from adapter import make_model
from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, RunContext, Tool
from pydantic_ai.durable_exec.temporal import AgentPlugin, PydanticAIPlugin, TemporalDurability
from temporalio import workflow
from temporalio.client import Client
from temporalio.worker import Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from twice.guest import Task

JOB = QUEUE = "job"
PORT = "port"

agent: Agent
"""An application makes this at import. Here it depends on the task."""


@workflow.defn
class Job:
    def __init__(self) -> None:
        self._waiting = self._approved = False

    @workflow.run
    async def run(self, prompt: str) -> str:
        done = await agent.run(prompt)
        while isinstance(done.output, DeferredToolRequests):
            self._waiting = True
            await workflow.wait_condition(lambda: self._approved)
            given = DeferredToolResults(approvals={c.tool_call_id: True for c in done.output.approvals})
            done = await agent.run(message_history=done.all_messages(), deferred_tool_results=given)
        return str(done.output)

    @workflow.query
    def waiting(self) -> bool:
        return self._waiting

    @workflow.signal
    def approve(self) -> None:
        self._approved = True


def beside(task: Task) -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    Path(task.scratch, PORT).write_text(port)
    where = ["--ip", "127.0.0.1", "--port", port, "--db-filename", f"{task.scratch}/temporal.db"]
    os.environ["TEMPORAL_VERSION_CHECK_DISABLED"] = "1"
    subprocess.run(["temporal", "server", "start-dev", "--headless", *where], check=True)


async def run(task: Task) -> str:
    async with working(task) as client:
        handle = await client.start_workflow(Job.run, task.prompt, id=JOB, task_queue=QUEUE)
        if not task.approval:
            return str(await handle.result())
        while not await handle.query(Job.waiting):
            await asyncio.sleep(0.2)
        return "Waiting for approval"


async def resume(task: Task) -> str:
    async with working(task) as client:
        return str(await client.get_workflow_handle(JOB).result())


async def approve(task: Task) -> str:
    async with working(task) as client:
        handle = client.get_workflow_handle(JOB)
        await handle.signal(Job.approve)
        return str(await handle.result())


def call_id(context: RunContext[None]) -> str:
    return str(context.tool_call_id)


async def connect(task: Task) -> Client:
    """Waits until the server is up, and has made its namespace."""
    while True:
        with suppress(OSError, RuntimeError):
            address = f"127.0.0.1:{Path(task.scratch, PORT).read_text()}"
            return await Client.connect(address, plugins=[PydanticAIPlugin()])
        await asyncio.sleep(0.2)


@asynccontextmanager
async def working(task: Task) -> AsyncIterator[Client]:
    global agent
    agent = Agent(
        make_model(task),
        name="assistant",
        instructions=task.instructions,
        tools=[Tool(tool.with_context(call_id), requires_approval=task.approval) for tool in task.tools],
        output_type=[str, DeferredToolRequests],
        capabilities=[TemporalDurability()],
    )
    client = await connect(task)
    # Otherwise the sandbox would import this module anew, without its agent.
    runner = SandboxedWorkflowRunner(SandboxRestrictions.default.with_passthrough_modules(__name__))
    plugins = [AgentPlugin(agent)]
    async with Worker(client, task_queue=QUEUE, workflows=[Job], plugins=plugins, workflow_runner=runner):
        yield client
