"""Chat Completions as a client: the request for a real OpenAI-compatible endpoint, and its reply."""

from dataclasses import replace
from typing import Any

from twice.wire.chat import call_json, parse_message
from twice.wire.conversation import Conversation, ModelMessage, OfferedTool, Reply
from twice.wire.reading import Json, mapping, mappings
from twice.wire.writing import id_of


def request(conversation: Conversation, model: str) -> Json:
    """Never streamed: the fault server needs the whole reply before it can spoil it."""
    body: Json = {"model": model, "messages": [_message(message) for message in conversation.messages]}
    if conversation.tools:
        body["tools"] = [_tool(tool) for tool in conversation.tools]
    return body


def parse_reply(body: Any) -> Reply:
    """Raises ValueError if the JSON is no chat completion."""
    body = mapping(body, "The reply")
    choices = mappings(body.get("choices"), "choices")
    if not choices:
        raise ValueError("The reply has no choices.")
    message = parse_message({**mapping(choices[0].get("message"), "choices[0].message"), "role": "assistant"})
    usage = mapping(body.get("usage") or {}, "usage")
    return Reply(
        text=message.text,
        # Some local servers give calls no id, and the other APIs need one.
        calls=tuple(
            replace(call, id=call.id or f"call_{id_of((body, index))}")
            for index, call in enumerate(message.calls)
        ),
        length_limit=choices[0].get("finish_reason") == "length",
        input_tokens=_count(usage.get("prompt_tokens")),
        output_tokens=_count(usage.get("completion_tokens")),
    )


def _message(message: ModelMessage) -> Json:
    body: Json = {"role": message.role, "content": message.text}
    if message.calls:
        body |= {"content": message.text or None, "tool_calls": [call_json(call) for call in message.calls]}
    if message.role == "tool":
        body["tool_call_id"] = message.call_id or ""
    return body


def _tool(tool: OfferedTool) -> Json:
    parameters = tool.schema or {"type": "object", "properties": {}}
    function = {"name": tool.name, "description": tool.description, "parameters": parameters}
    return {"type": "function", "function": function}


def _count(value: Any) -> int:
    return value if isinstance(value, int) else 0
