"""The scripted model for a user's own agent, whose tools it learns from the request."""

import json
import re
import uuid

from twice.server.scripts import letters
from twice.spec.arguments import invent
from twice.spec.case import Call
from twice.spec.markers import FAILURE, SUCCESS
from twice.wire.conversation import Conversation, OfferedTool, Reply, ToolCall

ANSWER_TOOLS = ("final_answer", "final_result")
"""Agents that offer one of these stop only when it is called."""

_OUR_CALL = re.compile(r"call_twice[a-j]+")
_KEY_ARGUMENT = re.compile(r"idempotency.?key", re.I)


def working_tools(asked: Conversation) -> list[OfferedTool]:
    return [tool for tool in asked.tools if tool.name not in ANSWER_TOOLS]


def calls_made(asked: Conversation) -> int:
    """Some agents retell our calls as text, and some drop their ids. Calls before the task are history."""
    ids = [call.id for message in asked.messages for call in message.calls]
    texts = [f"{message.text} {message.call_id}" for message in asked.messages]
    if ours := set(_OUR_CALL.findall(" ".join(ids + texts))):
        return len(ours)
    task = max((place for place, message in enumerate(asked.messages) if message.role == "user"), default=0)
    results = [message for message in asked.messages[task:] if message.role == "tool"]
    marked = [message for message in asked.messages if SUCCESS in message.text or FAILURE in message.text]
    return len(results or marked)


def last_result(asked: Conversation) -> str:
    """All that the agent has added since the model last spoke."""
    roles = [message.role for message in asked.messages]
    start = max((place + 1 for place, role in enumerate(roles) if role == "assistant"), default=-1)
    return "\n".join(message.text for message in asked.messages[start:])


def added(asked: Conversation, before: Conversation | None) -> str:
    """What has been put after an earlier conversation. Some agents report a failed call without the call."""
    # As text, since the report may be joined to the last message.
    then, now = ("\n".join(message.text for message in one.messages) for one in (before or asked, asked))
    return now.removeprefix(then) if now.startswith(then) else ""


def next_call(asked: Conversation, listed: tuple[Call, ...]) -> Call | None:
    """None once all are made, or if this request does not offer the tool."""
    tools, made = working_tools(asked), calls_made(asked)
    calls = listed or [Call(tool=tool.name) for tool in tools[:1]]
    if made >= len(calls) or not (tool := next((t for t in tools if t.name == calls[made].tool), None)):
        return None
    # None stands for a key that is left to the model.
    invented = invent(tool.schema)
    keys = [
        name for name, value in invented.items() if _KEY_ARGUMENT.fullmatch(name) and isinstance(value, str)
    ]
    return Call(tool=tool.name, args=invented | dict.fromkeys(keys) | calls[made].args)


def as_sent(call: Call, number: int) -> ToolCall:
    """Each call has a new id and key, as a real model's does. Else a key made from one would pass."""
    keys = [name for name, value in call.args.items() if _KEY_ARGUMENT.fullmatch(name) and value is None]
    args = call.args | dict.fromkeys(keys, str(uuid.UUID(int=number, version=4)))
    return ToolCall(f"call_twice{letters(number)}", call.tool, json.dumps(args))


def say(asked: Conversation, text: str) -> Reply:
    for tool in asked.tools:
        if tool.name in ANSWER_TOOLS:
            call_id = f"call_{letters(len(asked.messages))}"
            return Reply(calls=(ToolCall(call_id, tool.name, json.dumps(invent(tool.schema, text))),))
    return Reply(text)
