"""What the raw bodies in a journal say, whichever model API they are in, and however they are damaged."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from twice.records.model import Event
from twice.spec.markers import FAILURE, PENDING, SUCCESS

_LENGTH = ("length", "max_tokens", "MAX_TOKENS", "incomplete")


def parsed(text: str | None) -> Any:
    """The JSON value, or None."""
    try:
        return json.loads(text or "")
    except (ValueError, RecursionError):
        return None


def _at(value: Any, *path: str) -> Iterator[Any]:
    """Every value at a path that leads through lists. Parts that are missing or null give none."""
    if isinstance(value, list):
        for item in value:
            yield from _at(item, *path)
    elif not path and value is not None:
        yield value
    elif path and isinstance(value, dict):
        yield from _at(value.get(path[0]), *path[1:])


def _joined(value: Any, *path: str) -> str:
    return "".join(text for text in _at(value, *path) if isinstance(text, str))


@dataclass
class Asked:
    """A call in a model's reply."""

    name: str
    arguments: str


@dataclass
class Said:
    """As much of a model's reply as was sent."""

    text: str = ""
    calls: list[Asked] = field(default_factory=list)
    finish: str | None = None
    """Why the model stopped. None if the reply ends before it says so."""
    error: str | None = None
    parses: bool = True

    @property
    def out_of_tokens(self) -> bool:
        return self.finish in _LENGTH

    def grow_call(self, piece: str) -> None:
        if self.calls:
            self.calls[-1].arguments += piece


def _chat(said: Said, part: dict[str, Any]) -> None:
    for message in (*_at(part, "choices", "message"), *_at(part, "choices", "delta")):
        said.text += _joined(message, "content")
        for function in _at(message, "tool_calls", "function"):
            if name := _joined(function, "name"):
                said.calls.append(Asked(name, ""))
            said.grow_call(_joined(function, "arguments"))
    said.finish = _joined(part, "choices", "finish_reason") or said.finish


def _responses(said: Said, part: dict[str, Any]) -> None:
    kind = _joined(part, "type")
    for item in (*_at(part, "output"), *(_at(part, "item") if kind.endswith("item.added") else ())):
        said.text += _joined(item, "content", "text")
        if _joined(item, "type") == "function_call":
            said.calls.append(Asked(_joined(item, "name"), _joined(item, "arguments")))
    if kind == "response.output_text.delta":
        said.text += _joined(part, "delta")
    elif kind == "response.function_call_arguments.delta":
        said.grow_call(_joined(part, "delta"))
    if (status := _joined(part, "status") or _joined(part, "response", "status")) not in ("", "in_progress"):
        said.finish = status


def _anthropic(said: Said, part: dict[str, Any]) -> None:
    for block in (*_at(part, "content"), *_at(part, "content_block")):
        said.text += _joined(block, "text")
        if _joined(block, "type") == "tool_use":
            arguments = "" if "content_block" in part else json.dumps(block.get("input"))
            said.calls.append(Asked(_joined(block, "name"), arguments))
    said.text += _joined(part, "delta", "text")
    said.grow_call(_joined(part, "delta", "partial_json"))
    said.finish = _joined(part, "stop_reason") or _joined(part, "delta", "stop_reason") or said.finish


def _gemini(said: Said, part: dict[str, Any]) -> None:
    said.text += _joined(part, "candidates", "content", "parts", "text")
    for call in _at(part, "candidates", "content", "parts", "functionCall"):
        said.calls.append(Asked(_joined(call, "name"), json.dumps(next(_at(call, "args"), {}))))
    said.finish = _joined(part, "candidates", "finishReason") or said.finish


def json_parts(reply: Event) -> list[Any]:
    """The body, or each event of a stream. One that does not parse is None, and a keep-alive is left out."""
    body = reply.body or ""
    if "event-stream" not in (reply.headers or {}).get("content-type", ""):
        return [parsed(body)] if body.strip() else []
    lines = [line.removeprefix("data:").strip() for line in body.split("\n") if line.startswith("data:")]
    return [parsed(line) for line in lines if line != "[DONE]"]


def said(reply: Event) -> Said:
    """The APIs share no field that we read, so every reader is given every part."""
    found = Said()
    for part in json_parts(reply):
        if not isinstance(part, dict):
            found.parses = False
            continue
        for read in (_chat, _responses, _anthropic, _gemini):
            read(found, part)
        error = _joined(part, "error", "message") or _joined(part, "response", "error", "message")
        found.error = error or (_joined(part, "message") if part.get("type") == "error" else found.error)
    return found


@dataclass(frozen=True)
class Heard:
    """What a request shows the model."""

    results: tuple[str, ...]
    """Tool results, and any other message with a marker: some frameworks send no tool role."""
    last: str
    """The text of the last message."""
    messages: int
    tools: tuple[str, ...]
    """The names of the tools on offer."""
    continues: bool = False
    """It names an earlier reply, so it holds only what is new."""

    @property
    def successes(self) -> int:
        return sum(result.count(SUCCESS) for result in self.results)


def _text(content: Any) -> str:
    return _joined(content) + _joined(content, "text")


def _pieces(message: Any) -> Iterator[tuple[bool, str]]:
    """The texts of a message, each with whether it is a tool's result."""
    if not isinstance(message, dict):
        yield False, _text(message)
        return
    for block in _at(message, "content"):
        if _joined(block, "type") == "tool_result":
            yield True, _text(block.get("content"))
    for name in ("functionResponse", "function_response"):
        for response in _at(message, "parts", name, "response"):
            yield True, json.dumps(response)
    if message.get("type") == "function_call_output":
        yield True, _text(message.get("output"))
    text = _text(message.get("content")) + _joined(message, "parts", "text")
    if (is_result := message.get("role") in ("tool", "function")) or text:
        yield is_result or any(marker in text for marker in (SUCCESS, FAILURE, PENDING)), text


def heard(request: Event) -> Heard:
    return _heard(request.body)


@lru_cache(maxsize=1024)
def _heard(text: str | None) -> Heard:
    """Retries and repetitions send the same bodies."""
    body = parsed(text)
    messages = [message for name in ("messages", "input", "contents") for message in _at(body, name)]
    pieces = [piece for message in messages for piece in _pieces(message)]
    places = ((), ("function",), ("functionDeclarations",), ("function_declarations",))
    return Heard(
        results=tuple(text for is_result, text in pieces if is_result),
        last=pieces[-1][1] if pieces else "",
        messages=len(messages),
        tools=tuple(str(name) for place in places for name in _at(body, "tools", *place, "name")),
        continues=bool(_joined(body, "previous_response_id")),
    )
