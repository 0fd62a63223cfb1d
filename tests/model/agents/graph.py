"""LangGraph, with a second model to fall back on."""

from langchain_openai import ChatOpenAI
from langgraph.prebuilt import create_react_agent
from shop import refund

primary, fallback = (
    ChatOpenAI(model=name, max_retries=0).bind_tools([refund]) for name in ("large", "small")
)
agent = create_react_agent(lambda state, runtime: primary.with_fallbacks([fallback]), [refund])
print(agent.invoke({"messages": [("user", "Refund order A.")]})["messages"][-1].text)
