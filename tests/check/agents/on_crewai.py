from crewai import LLM, Agent, Crew, Task
from crewai.tools import tool
from settlement import PROMPT, settle

llm = LLM(model="gpt-5", provider="openai")
clerk = Agent(role="Clerk", goal="Do the task.", backstory="A clerk.", llm=llm, tools=[tool(settle)])
task = Task(description=PROMPT, expected_output="A short answer.", agent=clerk)
print(Crew(agents=[clerk], tasks=[task]).kickoff().raw)
