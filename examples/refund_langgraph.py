"""LangGraph's prebuilt agent, with a timeout on the model and a key on the refund."""

import os

import httpx
from langchain_openai import ChatOpenAI
from langgraph.prebuilt import create_react_agent


def refund(order: str) -> str:
    """Refund an order."""
    key = {"Idempotency-Key": f"refund-{order}"}
    reply = httpx.post(f"{os.environ['PAYMENTS_URL']}/refunds", json={"order": order}, headers=key)
    return reply.raise_for_status().text


agent = create_react_agent(ChatOpenAI(model="gpt-5", timeout=60), [refund])
print(agent.invoke({"messages": "Refund order A."})["messages"][-1].text)
