"""The Agents SDK: a handoff to an agent with `output_type`."""

from agents import Agent, Runner, function_tool
from pydantic import BaseModel
from shop import refund, report


class Outcome(BaseModel):
    refunded: bool


billing = Agent("billing", model="gpt-4o-mini", tools=[function_tool(refund)], output_type=Outcome)
triage = Agent("triage", model="gpt-4o-mini", handoffs=[billing])
report(Runner.run_sync(triage, "Refund order A.").final_output.refunded)
