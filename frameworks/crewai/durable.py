"""CrewAI's `Crew` with checkpoints in JSON files."""

import os
from pathlib import Path

import crewai
from adapter import make_llm
from crewai.tools import tool

from twice.guest import Task

EVENTS = {"durable": ["*"], "durable-llm-events": ["llm_call_completed"]}


def run(task: Task) -> str:
    agent = crewai.Agent(
        role="Assistant",
        goal="Do the task.",
        backstory=task.instructions,
        llm=make_llm(task),
        tools=make_tools(task),
    )
    work = crewai.Task(description=task.prompt, expected_output="A short answer.", agent=agent)
    saving = crewai.CheckpointConfig(location=str(folder(task)), on_events=EVENTS[task.profile])
    return str(crewai.Crew(agents=[agent], tasks=[work], checkpoint=saving).kickoff().raw)


def resume(task: Task) -> str:
    # Without this, CrewAI refuses a checkpoint that names a function as a tool.
    os.environ["CREWAI_DESERIALIZE_CALLBACKS"] = "1"
    make_tools(task)
    saved = sorted(folder(task).rglob("*.json"), key=lambda path: path.stat().st_mtime_ns)
    if not saved:
        raise FileNotFoundError("No checkpoint was written.")
    return str(crewai.Crew.from_checkpoint(crewai.CheckpointConfig(restore_from=saved[-1])).kickoff().raw)


def folder(task: Task) -> Path:
    return Path(task.scratch, "checkpoints")


def make_tools(task: Task) -> list[crewai.tools.BaseTool]:
    """A checkpoint names a tool's function by its module, so each is made a member of this one."""
    for each in task.tools:
        each.function.__module__ = __name__
        globals()[each.name] = each.function
    return [tool(each.function) for each in task.tools]
