from shop import refund
from smolagents import CodeAgent, OpenAIModel, tool

print(CodeAgent([tool(refund)], OpenAIModel("gpt-4o-mini"), verbosity_level=-1).run("Refund order A."))
