"""What a module in `wire/` provides. Each speaks one model API, as pure functions."""

from dataclasses import dataclass
from typing import Any, Protocol

from twice.wire.conversation import Conversation, Reply


@dataclass(frozen=True)
class Stream:
    """A streamed reply as server-sent events, split where a fault can stop it."""

    opening: bytes
    """The events before any text or call."""
    content: bytes
    """The events up to the last piece of text or arguments. Nothing in them says that the piece is whole."""
    closing: bytes
    """The events that end the last piece and the reply."""


class Wire(Protocol):
    NAME: str
    MODEL: str
    """What the scripted model is called. Frameworks switch features on by the name, so it is a real one."""
    BASE_PATH: str
    """What the official client expects at the end of its base URL."""
    HEARTBEAT: bytes
    """A keep-alive inside a stream."""
    PARTS: dict[str, tuple[str, ...]]
    """Where `output`, `text` and `usage` are in a reply or an event, as dotted paths through lists."""

    def serves(self, path: str) -> bool:
        """Whether a POST to this path (no run prefix, no query) is a request of this API."""

    def parse(self, path: str, body: Any) -> Conversation:
        """Raises ValueError, with a message for the client, if the JSON is no such request."""

    def reply(self, asked: Conversation, reply: Reply) -> dict[str, Any]: ...

    def stream(self, asked: Conversation, reply: Reply) -> Stream: ...

    def error(self, status: int, message: str, code: str | None) -> dict[str, Any]: ...

    def error_with_wait(self, status: int, message: str, code: str | None, seconds: int) -> dict[str, Any]:
        """An error whose body says when to try again."""

    def stream_error(self, asked: Conversation, status: int, message: str, code: str | None) -> bytes:
        """The event that reports an error inside a stream."""
