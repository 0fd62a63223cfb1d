"""Pydantic AI on Temporal: the job has an id, so that starting it again joins it. Retries have a limit.

It needs a server at TEMPORAL_ADDRESS, such as `temporal server start-dev`.
"""

import asyncio
import os
import uuid
from contextlib import suppress
from datetime import timedelta

from pydantic_ai import Agent
from pydantic_ai.durable_exec.temporal import AgentPlugin, PydanticAIPlugin, TemporalDurability
from temporalio import workflow
from temporalio.client import Client
from temporalio.common import RetryPolicy, WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.worker import Worker

with workflow.unsafe.imports_passed_through():
    # Left to the first run, this import can outlast the 2 s that Temporal allows a workflow's step.
    from pydantic_ai.models.openai import OpenAIChatModel
    from shop import MODEL, PROMPT, STATE, refund

LIMITS = {"start_to_close_timeout": timedelta(seconds=15), "retry_policy": RetryPolicy(maximum_attempts=3)}
agent = Agent(
    OpenAIChatModel(MODEL),
    name="assistant",
    model_settings={"timeout": 10},
    tools=[refund],
    capabilities=[TemporalDurability(activity_config=LIMITS)],
)


@workflow.defn
class Job:
    @workflow.run
    async def run(self, prompt: str) -> str:
        return (await agent.run(prompt)).output


async def main() -> None:
    # The server is shared, so the job is named for its folder.
    job = str(uuid.uuid5(uuid.NAMESPACE_URL, STATE.resolve().as_uri()))
    client = await Client.connect(os.environ["TEMPORAL_ADDRESS"], plugins=[PydanticAIPlugin()])
    async with Worker(client, task_queue=job, workflows=[Job], plugins=[AgentPlugin(agent)]):
        once = WorkflowIDReusePolicy.REJECT_DUPLICATE
        with suppress(WorkflowAlreadyStartedError):
            await client.start_workflow(Job.run, PROMPT, id=job, task_queue=job, id_reuse_policy=once)
        print(await client.get_workflow_handle(job).result())


if __name__ == "__main__":
    asyncio.run(main())
