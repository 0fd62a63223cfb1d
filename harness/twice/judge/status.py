"""The HTTP status that a tool's reply stands for."""

from twice.judge.bodies import json_parts
from twice.records.model import Event


def status_of(request: Event, reply: Event) -> int:
    """Over MCP, the status that the result stands for."""
    if request.api != "mcp" or reply.status != 200:
        return reply.status or 500
    match json_parts(reply)[-1:]:
        case [{"result": {"isError": True}}] | [{"error": {"code": -32602}}]:
            return 400
        case [{"result": {"structuredContent": {"status": "in_progress"}}}]:
            return 202
        case [{"result": _}]:
            return 200
    return 500
