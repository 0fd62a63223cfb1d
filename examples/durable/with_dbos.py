"""Pydantic AI on DBOS: the tool is a step, and the job has an id, so that starting it again joins it."""

import asyncio

from dbos import DBOS, SetWorkflowID
from pydantic_ai import Agent
from pydantic_ai.durable_exec.dbos import DBOSDurability
from shop import MODEL, PROMPT, STATE, refund

DBOS(config={"name": "shop", "system_database_url": f"sqlite:///{STATE}/dbos.db", "log_level": "WARNING"})
agent = Agent(
    f"openai-chat:{MODEL}",
    name="assistant",
    model_settings={"timeout": 60},
    tools=[DBOS.step()(refund)],
    capabilities=[DBOSDurability()],
)


@DBOS.workflow()
async def job(prompt: str) -> str:
    return (await agent.run(prompt)).output


async def main() -> None:
    DBOS.launch()
    with SetWorkflowID("job"):
        handle = await DBOS.start_workflow_async(job, PROMPT)
    print(await handle.get_result())


try:
    asyncio.run(main())
finally:
    DBOS.destroy()
