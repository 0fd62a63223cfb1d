import os

# CrewAI reads these as it is imported.
os.environ.update(CREWAI_DISABLE_TELEMETRY="true", CREWAI_TRACING_ENABLED="false", OTEL_SDK_DISABLED="true")
os.environ.update(CREWAI_DISABLE_VERSION_CHECK="true")

import crewai
from crewai.tools import tool
from shop import settle

llm = crewai.LLM(model="gpt-4o", timeout=60)
agent = crewai.Agent(role="Clerk", goal="Settle orders.", backstory="", llm=llm, tools=[tool(settle)])
task = crewai.Task(description="Settle order A.", expected_output="A short answer.", agent=agent)
print(crewai.Crew(agents=[agent], tasks=[task]).kickoff().raw)
