from pydantic import BaseModel
from pydantic_ai import Agent
from shop import refund_or_error, report


class Outcome(BaseModel):
    refunded: bool


agent = Agent("openai-chat:gpt-4o-mini", tools=[refund_or_error], output_type=Outcome)
report(agent.run_sync("Refund order A.").output.refunded)
