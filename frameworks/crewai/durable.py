"""CrewAI's `Crew` with checkpoints in JSON files."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import crewai
from adapter import make_llm
from crewai.tools import BaseTool

from twice.guest import Task

EVENTS = {"durable": ["*"], "durable-llm-events": ["llm_call_completed"]}

functions: dict[str, Callable[..., str]] = {}


class NamedTool(BaseTool):
    """A class, since a tool made with `@tool` cannot be serialised, and no checkpoint is then written."""

    def _run(self, **args: Any) -> str:
        return functions[self.name](**args)


def run(task: Task) -> str:
    functions.update({tool.name: tool.function for tool in task.tools})
    agent = crewai.Agent(
        role="Assistant",
        goal="Do the task.",
        backstory=task.instructions,
        llm=make_llm(task),
        tools=[NamedTool(name=t.name, description=t.description, args_schema=t.schema) for t in task.tools],
    )
    work = crewai.Task(description=task.prompt, expected_output="A short answer.", agent=agent)
    saving = crewai.CheckpointConfig(location=str(folder(task)), on_events=EVENTS[task.profile])
    return str(crewai.Crew(agents=[agent], tasks=[work], checkpoint=saving).kickoff().raw)


def resume(task: Task) -> str:
    functions.update({tool.name: tool.function for tool in task.tools})
    saved = sorted(folder(task).rglob("*.json"), key=lambda path: path.stat().st_mtime_ns)
    if not saved:
        raise FileNotFoundError("No checkpoint was written.")
    return str(crewai.Crew.from_checkpoint(crewai.CheckpointConfig(restore_from=saved[-1])).kickoff().raw)


def folder(task: Task) -> Path:
    return Path(task.scratch, "checkpoints")
