"""CrewAI: one `Agent`, one `Task` and a `Crew`, on the native client of each API."""

from typing import Any

import crewai
from crewai.mcp import MCPServerHTTP
from crewai.tools import tool

from twice.guest import Task

HARDENED: dict[str, dict[str, Any]] = {
    "llm": {"max_retries": 0, "timeout": 60},
    "agent": {"max_retry_limit": 0, "max_iter": 10},
}


def make_llm(task: Task, **settings: Any) -> crewai.BaseLLM:
    if task.api == "gemini":
        # This provider ignores `base_url`.
        settings["client_params"] = {"http_options": {"base_url": task.base_url}}
    else:
        settings["base_url"] = task.base_url
    # Named outright, since CrewAI sends a model name that it does not know to LiteLLM.
    provider = "openai" if task.api == "chat" else task.api
    return crewai.LLM(model=task.model, provider=provider, api_key=task.api_key, **settings)


def make_mcps(task: Task) -> list[MCPServerHTTP] | None:
    if not task.mcp_url:
        return None
    # CrewAI starts each tool's name with the host, then refuses a name that starts with a digit.
    return [MCPServerHTTP(url=task.mcp_url.replace("//127.0.0.1", "//localhost"))]


def run(task: Task) -> str:
    settings = HARDENED if task.profile == "hardened" else {}
    agent = crewai.Agent(
        role="Assistant",
        goal="Do the task.",
        backstory=task.instructions,
        llm=make_llm(task, **settings.get("llm", {})),
        tools=[tool(each.function) for each in task.tools],
        mcps=make_mcps(task),
        **settings.get("agent", {}),
    )
    work = crewai.Task(description=task.prompt, expected_output="A short answer.", agent=agent)
    output = crewai.Crew(agents=[agent], tasks=[work], stream=task.stream).kickoff()
    if task.stream:
        for _chunk in output:
            pass
        output = output.result
    return str(output.raw)
