"""Google ADK's `LlmAgent` in a resumable `App`, with its sessions in SQLite."""

import os
from typing import Any

from adapter import make_model
from google.adk.agents import LlmAgent
from google.adk.apps import App, ResumabilityConfig
from google.adk.runners import Runner
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.tools import FunctionTool, ToolContext
from google.genai import types

from twice.guest import Task

APP = "shop"
SESSION = {"user_id": "user", "session_id": "job"}
CONFIRMATION = "adk_request_confirmation"


async def run(task: Task) -> str:
    async with make_runner(task) as runner:
        await runner.session_service.create_session(app_name=APP, **SESSION)
        return await ask(runner, new_message=types.Content(role="user", parts=[types.Part(text=task.prompt)]))


async def resume(task: Task) -> str:
    async with make_runner(task) as runner:
        session = await runner.session_service.get_session(app_name=APP, **SESSION)
        return await ask(runner, invocation_id=session.events[-1].invocation_id)


async def approve(task: Task) -> str:
    async with make_runner(task) as runner:
        session = await runner.session_service.get_session(app_name=APP, **SESSION)
        calls = ((event, call) for event in session.events for call in event.get_function_calls())
        event, request = next((event, call) for event, call in calls if call.name == CONFIRMATION)
        yes = types.FunctionResponse(id=request.id, name=CONFIRMATION, response={"confirmed": True})
        message = types.Content(role="user", parts=[types.Part(function_response=yes)])
        return await ask(runner, invocation_id=event.invocation_id, new_message=message)


async def ask(runner: Runner, **given: Any) -> str:
    events = [event async for event in runner.run_async(**SESSION, **given)]
    # ADK reports some failures as an event. Passing over it would be our false success, not ADK's.
    if failed := next((event for event in events if event.error_code), None):
        raise RuntimeError(f"{failed.error_code}: {failed.error_message}")
    if any(event.long_running_tool_ids for event in events):
        return "Waiting for approval"
    finals = [event.content for event in events if event.is_final_response() and event.content]
    return "".join(part.text or "" for part in finals[-1].parts) if finals else ""


def call_id(tool_context: ToolContext) -> str:
    return str(tool_context.function_call_id)


def make_runner(task: Task) -> Runner:
    tools = [FunctionTool(t.with_context(call_id), require_confirmation=task.approval) for t in task.tools]
    agent = LlmAgent(name="assistant", model=make_model(task), instruction=task.instructions, tools=tools)
    app = App(name=APP, root_agent=agent, resumability_config=ResumabilityConfig(is_resumable=True))
    return Runner(app=app, session_service=SqliteSessionService(os.path.join(task.scratch, "sessions.db")))
