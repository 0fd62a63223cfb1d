"""The fault language: which requests fail, and how."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from twice.spec.strict import Strict

Do = Literal[
    "error", "raw", "silence", "delay", "heartbeat", "drop", "cut", "abort", "stream-error", "malformed"
]

_EVERY_FAULT = {"on", "when", "times", "tool", "do", "commit"}
_KEYS: dict[Do, set[str]] = {
    "error": {"status", "message", "code", "headers"},
    "raw": {"status", "headers", "body"},
    "silence": set(),
    "delay": {"seconds"},
    "heartbeat": {"seconds"},
    "drop": set(),
    "cut": {"text", "at"},
    "abort": {"text", "at"},
    "stream-error": {"status", "message", "code", "text", "at"},
    "malformed": set(),
}


class Fault(Strict):
    on: Literal["model", "tool"] = "model"
    """Whose requests fail."""
    when: Literal["always", "after-tool"] = "always"
    """`after-tool`: only a model request that holds a tool result."""
    times: Annotated[int, Field(ge=1)] | None = None
    """Only the first N requests that match. Default: all."""
    tool: str | None = None
    """Only calls of this tool."""
    do: Do
    """What the server does."""
    commit: bool = False
    """On a tool: the write takes effect first."""
    status: Annotated[int, Field(ge=200, le=599)] | None = None
    """The HTTP status. Default: 500, or 200 for `raw`."""
    message: str | None = None
    """The error's text, put in the error shape of whichever API was called."""
    code: str | None = None
    """The error's code."""
    headers: dict[str, str] = {}
    """Headers of the reply."""
    body: str | None = None
    """The exact body of a `raw` reply."""
    seconds: Annotated[float, Field(gt=0)] | None = None
    """How long a `delay` lasts, or the gap between keep-alives (default 15)."""
    text: str | None = None
    """Replaces the scripted reply."""
    at: Literal["start", "middle", "end"] | Annotated[int, Field(ge=0)] | None = None
    """Where the text or arguments stop, in words or characters. Default: `end` of `text`, or `middle`."""

    @field_validator("headers")
    @classmethod
    def _headers_can_be_sent(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) or not value.isprintable():
                raise ValueError(f"{name!r} cannot be sent. Use a plain name and a value on one line.")
        return headers

    @model_validator(mode="after")
    def _keys_fit_together(self) -> Self:
        given = set(self.model_dump(exclude_defaults=True))
        if idle := sorted(given - _EVERY_FAULT - _KEYS[self.do]):
            raise ValueError(f"'{idle[0]}' has no effect with do = \"{self.do}\". Remove it.")
        if self.do == "delay" and self.seconds is None:
            raise ValueError("a delay needs 'seconds'. Add it.")
        misplaced = given & ({"commit", "tool"} if self.on == "model" else {"when"})
        if misplaced:
            raise ValueError(f"'{min(misplaced)}' does not apply with on = \"{self.on}\". Remove it.")
        return self
