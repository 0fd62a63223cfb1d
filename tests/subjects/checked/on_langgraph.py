"""LangGraph with a checkpointer, from which it resumes after a restart."""

import os

from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.prebuilt import create_react_agent
from shop import settle

with SqliteSaver.from_conn_string(os.path.join(os.environ["TWICE_SCRATCH"], "steps.db")) as saver:
    agent = create_react_agent(ChatOpenAI(model="gpt-5", timeout=60), [settle], checkpointer=saver)
    thread = {"configurable": {"thread_id": "order-A"}}
    task = None if agent.get_state(thread).values else {"messages": "Settle order A."}
    print(agent.invoke(task, thread, durability="sync")["messages"][-1].text)
