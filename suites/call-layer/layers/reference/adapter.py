"""The reference layer: an invocation-style front of our own, over HTTP and MCP."""

from invocations import Invocations
from transports import listen


def serve(upstream: str) -> str:
    return listen(Invocations(upstream))
