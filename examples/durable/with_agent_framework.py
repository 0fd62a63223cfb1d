"""Microsoft Agent Framework: the agent is one step of a workflow, and a resumed step starts again."""

import asyncio

from agent_framework import Agent, FileCheckpointStorage, WorkflowBuilder
from agent_framework.openai import OpenAIChatClient
from openai import AsyncOpenAI
from shop import MODEL, PROMPT, STATE, refund


async def main() -> None:
    client = OpenAIChatClient(model=MODEL, async_client=AsyncOpenAI(timeout=60))
    agent = Agent(name="assistant", client=client, tools=[refund])
    storage = FileCheckpointStorage(STATE / "checkpoints")
    workflow = WorkflowBuilder(name="job", start_executor=agent, checkpoint_storage=storage).build()
    # A workflow that has finished gives no output when it is resumed, so the answer is kept.
    answer = STATE / "answer.txt"
    if not answer.exists():
        latest = await storage.get_latest(workflow_name="job")
        result = await (workflow.run(checkpoint_id=latest.checkpoint_id) if latest else workflow.run(PROMPT))
        answer.write_text(result.get_outputs()[-1].text, "utf-8")
    print(answer.read_text("utf-8"))


asyncio.run(main())
