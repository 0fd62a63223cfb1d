from pydantic_ai import Agent
from shop import settle

agent = Agent("openai-chat:gpt-5", tools=[settle], model_settings={"timeout": 60})
print(agent.run_sync("Settle order A.").output)
