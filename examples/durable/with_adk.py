"""Google ADK: a session that has events is resumed by its invocation's id. The answer is read from it."""

import asyncio

from google.adk.agents import LlmAgent
from google.adk.apps import App, ResumabilityConfig
from google.adk.models import Gemini
from google.adk.runners import Runner
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.genai import types
from shop import PROMPT, STATE, refund

JOB = {"user_id": "user", "session_id": "job"}


async def main() -> None:
    limit = types.GenerateContentConfig(http_options=types.HttpOptions(timeout=60_000))
    agent = LlmAgent(name="assistant", model=Gemini(), tools=[refund], generate_content_config=limit)
    app = App(name="shop", root_agent=agent, resumability_config=ResumabilityConfig(is_resumable=True))
    sessions = SqliteSessionService(str(STATE / "sessions.db"))
    session = await sessions.get_session(app_name="shop", **JOB)
    if session and session.events:
        given = {"invocation_id": session.events[-1].invocation_id}
    else:
        given = {"new_message": types.Content(role="user", parts=[types.Part(text=PROMPT)])}
    async with Runner(app=app, session_service=sessions, auto_create_session=True) as runner:
        async for event in runner.run_async(**JOB, **given):
            if event.error_code:
                raise RuntimeError(event.error_message)
    session = await sessions.get_session(app_name="shop", **JOB)
    # An invocation that ended on an error gives no event when it is resumed, and no error either.
    if not (answer := [event.content for event in session.events if event.content][-1].parts[0].text):
        raise RuntimeError("The job ended without an answer.")
    print(answer)


asyncio.run(main())
