"""The model APIs that the server speaks, one module each."""

from twice.wire import anthropic, chat, gemini, responses
from twice.wire.base import Wire

_ALL: tuple[Wire, ...] = (chat, responses, anthropic, gemini)
WIRES: dict[str, Wire] = {wire.NAME: wire for wire in _ALL}


def wire_for(path: str) -> Wire | None:
    """The API that a POST to this path (no run prefix, no query) belongs to."""
    return next((wire for wire in _ALL if wire.serves(path)), None)
