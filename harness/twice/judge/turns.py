"""The model's turns, read from the raw bodies in a journal, in whichever API they were sent."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from twice.records.model import Event, RunRecord

_CONVERSATION = ("messages", "input", "contents")
_RESULT_TYPES = ("function_call_output", "tool_result")
_NOT_TEXT = ("role", "type", "id", "name", "call_id", "tool_call_id", "tool_use_id", "status")


def documents(body: str | None) -> list[Any]:
    """A JSON body, or each event of a stream. What does not parse is left out."""
    text = body or ""
    events = [line[5:] for line in text.split("\n") if line.startswith("data:")]
    found = []
    for part in events or [text]:
        try:
            found.append(json.loads(part))
        except (ValueError, RecursionError):
            continue
    return found


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _objects(inner)


def _text(value: Any) -> str:
    if isinstance(value, dict):
        value = [inner for name, inner in value.items() if name not in _NOT_TEXT]
    if isinstance(value, list):
        return "\n".join(filter(None, map(_text, value)))
    return value if isinstance(value, str) else ""


def _is_result(part: dict[str, Any]) -> bool:
    return part.get("role") == "tool" or part.get("type") in _RESULT_TYPES or "functionResponse" in part


def _call(part: dict[str, Any]) -> tuple[Any, Any] | None:
    """The id and the tool's name, if this is where a reply opens a tool call."""
    if part.get("type") in ("function_call", "tool_use"):
        return part.get("call_id") or part.get("id"), part.get("name")
    inner = part.get("function") or part.get("functionCall")
    return (part.get("id") or inner.get("id"), inner.get("name")) if isinstance(inner, dict) else None


@dataclass(frozen=True)
class ModelTurn:
    request: Event
    reply: Event | None

    @cached_property
    def messages(self) -> list[Any]:
        body = next((found for found in documents(self.request.body) if isinstance(found, dict)), {})
        said = next((body[name] for name in _CONVERSATION if name in body), [])
        return said if isinstance(said, list) else [said]

    @cached_property
    def text(self) -> str:
        return _text(self.messages)

    @cached_property
    def calls(self) -> list[str]:
        """The tool of each call in the reply. A stream may name one call several times."""
        found = filter(None, map(_call, _objects(documents(self.reply.body if self.reply else None))))
        named = {str(id_ or place): name for place, (id_, name) in enumerate(found) if isinstance(name, str)}
        return list(named.values())

    def knows_of(self, tool: str | None, opening: "ModelTurn") -> bool:
        """Whether the request holds what became of a call.

        Where there is no tool role, an error of the framework's own is known only by the tool's name.
        """
        mentions = bool(tool) and self.text.count(str(tool)) > opening.text.count(str(tool))
        return bool(self.request.after_tool) or mentions

    def last_result(self, opening: "ModelTurn") -> str:
        """The last tool result. Where there is no tool role, the last message, without the task."""
        if results := [part for part in _objects(self.messages) if _is_result(part)]:
            return _text(results[-1])
        return _text(self.messages[-1:]).removeprefix(_text(opening.messages[-1:])).strip()


def model_turns(record: RunRecord) -> list[ModelTurn]:
    replies = {reply.request: reply for reply in record.events("reply")}
    return [ModelTurn(request, replies.get(request.seq)) for request in record.events("request", "model")]


def last_told(record: RunRecord) -> str | None:
    """The last thing that the model was told of a tool call, in the framework's words."""
    turns, calls = model_turns(record), record.events("request", "tool")
    for turn in reversed(turns) if calls else ():
        if turn.request.seq > calls[0].seq and turn.knows_of(calls[0].tool, turns[0]):
            return turn.last_result(turns[0])
    return None
