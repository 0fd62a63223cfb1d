import os

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver
from settlement import PROMPT, settle

THREAD = {"configurable": {"thread_id": "job"}}

with SqliteSaver.from_conn_string(os.path.join(os.environ["TWICE_SCRATCH"], "checkpoints.db")) as saver:
    agent = create_agent(ChatOpenAI(model="gpt-5", timeout=60), [settle], checkpointer=saver)
    given = None if saver.get(THREAD) else {"messages": PROMPT}
    print(agent.invoke(given, THREAD, durability="sync")["messages"][-1].text)
