"""Reading what can be read of a body, however damaged it is. Nothing here raises."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any


def parsed(text: str | bytes | None) -> Any:
    """The JSON value, or None."""
    try:
        return json.loads(text or "")
    except (ValueError, RecursionError):
        return None


def at(value: Any, *path: str) -> Iterator[Any]:
    """Every value at a path that leads through lists. Parts that are missing or null give none."""
    if isinstance(value, list):
        for item in value:
            yield from at(item, *path)
    elif not path and value is not None:
        yield value
    elif path and isinstance(value, dict):
        yield from at(value.get(path[0]), *path[1:])


def joined(value: Any, *path: str) -> str:
    return "".join(text for text in at(value, *path) if isinstance(text, str))


def content_text(content: Any) -> str:
    return joined(content) + joined(content, "text")


@dataclass
class Asked:
    """A call in a model's reply."""

    name: str
    arguments: str
    id: str = field(default="", compare=False)


@dataclass
class Said:
    """As much of a model's reply as was sent."""

    text: str = ""
    calls: list[Asked] = field(default_factory=list)
    finish: str | None = None
    """Why the model stopped. None if the reply ends before it says so."""
    error: str | None = None
    parses: bool = True
    out_of_tokens: bool = False
    model: str = ""
    """What the endpoint calls it."""

    def stop(self, finish: str, length: str) -> None:
        """`length` is the API's word for having run out of tokens."""
        if finish:
            self.finish, self.out_of_tokens = finish, finish == length

    def grow_call(self, piece: str) -> None:
        if self.calls:
            self.calls[-1].arguments += piece


@dataclass(frozen=True)
class Shown:
    """What one API's fields in a request hold."""

    messages: list[Any]
    tools: list[Any]
    """Their names."""
    continues: bool = False
