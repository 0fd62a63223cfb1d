"""A FastAPI service that runs an agent for each event. With KEY=1, the refund carries a key."""

import json
import os

import httpx
from fastapi import FastAPI

SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
TOOLS = [{"type": "function", "function": {"name": "refund", "parameters": SCHEMA}}]

app = FastAPI()
client = httpx.AsyncClient(timeout=30)


async def post(url: str, body: dict, headers: dict | None = None) -> dict:
    return (await client.post(url, json=body, headers=headers)).raise_for_status().json()


@app.post("/hook")
async def hook(event: dict) -> str:
    key = {"Idempotency-Key": f"refund-{event['id']}"} if os.environ.get("KEY") else {}
    messages = [{"role": "user", "content": f"Refund order {event['order']}."}]
    while True:
        asked = {"model": "gpt-5", "messages": messages, "tools": TOOLS}
        said = (await post(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", asked))["choices"][0][
            "message"
        ]
        if not said.get("tool_calls"):
            return said["content"]
        messages.append(said)
        for call in said["tool_calls"]:
            order = json.loads(call["function"]["arguments"])
            result = await post(f"{os.environ['PAYMENTS_URL']}/refunds", order, key)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
