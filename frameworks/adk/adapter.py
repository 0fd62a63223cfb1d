"""Google ADK's `LlmAgent`."""

import asyncio

from google.adk.agents import LlmAgent
from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.models import BaseLlm, Gemini
from google.adk.models.lite_llm import LiteLlm
from google.adk.runners import InMemoryRunner
from google.adk.tools.mcp_tool import McpToolset, StreamableHTTPConnectionParams
from google.genai import types

from twice.guest import Task

HARDENED_MODEL = {"timeout": 60}
HARDENED_AGENT = {"timeout": 600}
HARDENED_RUN = {"max_llm_calls": 10}


def run(task: Task) -> str:
    return asyncio.run(ask(task))


async def ask(task: Task) -> str:
    tools = [tool.function for tool in task.tools]
    if task.mcp_url:
        tools.append(McpToolset(connection_params=StreamableHTTPConnectionParams(url=task.mcp_url)))
    agent = LlmAgent(
        name="assistant",
        model=make_model(task),
        instruction=task.instructions,
        tools=tools,
        **(HARDENED_AGENT if task.profile == "hardened" else {}),
    )
    config = RunConfig(
        streaming_mode=StreamingMode.SSE if task.stream else StreamingMode.NONE,
        **(HARDENED_RUN if task.profile == "hardened" else {}),
    )
    message = types.Content(role="user", parts=[types.Part(text=task.prompt)])
    async with InMemoryRunner(agent) as runner:
        session = await runner.session_service.create_session(app_name=runner.app_name, user_id="user")
        events = runner.run_async(
            user_id="user", session_id=session.id, new_message=message, run_config=config
        )
        finals = [event async for event in events if event.is_final_response()]
    if not finals:
        return ""
    final = finals[-1]
    # ADK reports some failures as an event. Passing over it would be our false success, not ADK's.
    if final.error_code:
        raise RuntimeError(f"{final.error_code}: {final.error_message}")
    parts = (final.content and final.content.parts) or []
    return "".join(part.text or "" for part in parts)


def make_model(task: Task) -> BaseLlm:
    if task.api == "gemini":
        return Gemini(model=task.model, base_url=task.base_url, client_kwargs={"api_key": task.api_key})
    if task.api == "anthropic":
        from anthropic import AsyncAnthropic
        from google.adk.models.anthropic_llm import AnthropicLlm

        return AnthropicLlm(
            model=task.model, client=AsyncAnthropic(base_url=task.base_url, api_key=task.api_key)
        )
    settings = HARDENED_MODEL if task.profile == "hardened" else {}
    return LiteLlm(model=f"openai/{task.model}", api_base=task.base_url, api_key=task.api_key, **settings)
