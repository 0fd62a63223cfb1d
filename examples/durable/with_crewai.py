"""CrewAI: a checkpoint keeps finished tasks. One that had not finished starts again."""

from crewai import LLM, Agent, CheckpointConfig, Crew, Task
from crewai.tools import BaseTool
from shop import MODEL, PROMPT, STATE, refund


class Refund(BaseTool):
    """A class, since a tool made with `@tool` cannot be serialised, and no checkpoint is then written."""

    name: str = "refund"
    description: str = "Refund an order."

    def _run(self, order: str) -> str:
        return refund(order)


folder = STATE / "checkpoints"
if saved := sorted(folder.rglob("*.json")):
    crew = Crew.from_checkpoint(CheckpointConfig(restore_from=saved[-1]))
else:
    llm = LLM(model=MODEL, timeout=60, max_retries=0)
    agent = Agent(role="Assistant", goal="Help.", backstory="", llm=llm, tools=[Refund()], max_retry_limit=0)
    task = Task(description=PROMPT, expected_output="A short answer.", agent=agent)
    crew = Crew(agents=[agent], tasks=[task], checkpoint=CheckpointConfig(location=str(folder)))
print(crew.kickoff().raw)
