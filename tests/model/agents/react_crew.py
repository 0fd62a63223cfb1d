"""CrewAI with a model that has no native tool calls."""

import crewai
from crewai.tools import tool
from shop import refund

llm = crewai.LLM(model="gpt-4o-mini", provider="openai")
type(llm).supports_function_calling = lambda self: False
agent = crewai.Agent(role="Clerk", goal="Refund.", backstory="A clerk.", llm=llm, tools=[tool(refund)])
task = crewai.Task(description="Refund order A.", expected_output="A word.", agent=agent)
print(crewai.Crew(agents=[agent], tasks=[task]).kickoff())
