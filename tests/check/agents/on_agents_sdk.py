from agents import Agent, Runner, function_tool
from settlement import PROMPT, settle

print(Runner.run_sync(Agent(name="clerk", model="gpt-5", tools=[function_tool(settle)]), PROMPT).final_output)
