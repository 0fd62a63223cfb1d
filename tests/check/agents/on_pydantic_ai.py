from pydantic_ai import Agent
from settlement import PROMPT, settle

print(Agent("openai-chat:gpt-5", tools=[settle]).run_sync(PROMPT).output)
