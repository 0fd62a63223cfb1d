"""The OpenAI Agents SDK: a session that has a history is resumed with no new input."""

import asyncio

from agents import Agent, ModelSettings, Runner, SQLiteSession, function_tool, set_tracing_disabled
from shop import MODEL, PROMPT, STATE, refund


async def main() -> None:
    set_tracing_disabled(True)
    settings = ModelSettings(timeout=60)
    agent = Agent(name="assistant", model=MODEL, model_settings=settings, tools=[function_tool(refund)])
    session = SQLiteSession("job", STATE / "session.db")
    result = await Runner.run(agent, [] if await session.get_items() else PROMPT, session=session)
    print(result.final_output)


asyncio.run(main())
