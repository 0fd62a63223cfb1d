"""LangGraph: a thread that has a checkpoint is resumed with no input."""

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver
from shop import MODEL, PROMPT, STATE, refund

thread = {"configurable": {"thread_id": "job"}}
with SqliteSaver.from_conn_string(str(STATE / "checkpoints.db")) as saver:
    agent = create_agent(ChatOpenAI(model=MODEL, timeout=60), [refund], checkpointer=saver)
    given = None if saver.get(thread) else {"messages": PROMPT}
    print(agent.invoke(given, thread, durability="sync")["messages"][-1].text)
