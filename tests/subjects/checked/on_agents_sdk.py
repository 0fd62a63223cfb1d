from agents import Agent, ModelSettings, Runner, function_tool, set_tracing_disabled
from shop import settle

set_tracing_disabled(True)
agent = Agent(
    name="clerk", model="gpt-5", tools=[function_tool(settle)], model_settings=ModelSettings(timeout=60)
)
print(Runner.run_sync(agent, "Settle order A.").final_output)
