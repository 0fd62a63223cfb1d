"""MCP's streamable HTTP transport, for a server that has only tools. It keeps no session.

It is written out because a fault must act on the bytes of one reply, which an SDK's server does not allow.
"""

import json
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any

from twice import __version__
from twice.server.exchange import EVENT_STREAM, Answer, Exchange
from twice.server.tool import ToolResponder
from twice.spec.fault import Fault
from twice.spec.markers import FAILURE
from twice.wire.conversation import OfferedTool

PATH = "/mcp"
"""Some clients put it in each tool's name, which has a limit."""
REVISIONS = ("2025-03-26", "2025-06-18", "2025-11-25")
_KEEP_ALIVE = b": keep-alive\n\n"


@dataclass(frozen=True)
class McpCall:
    id: Any
    tool: str
    args: dict[str, Any]


def _result(id_: Any, result: dict[str, Any]) -> Answer:
    return Answer.of({"jsonrpc": "2.0", "id": id_, "result": result})


def _error(id_: Any, code: int, message: str, status: int = 200) -> Answer:
    return Answer.of({"jsonrpc": "2.0", "id": id_, "error": {"code": code, "message": message}}, status)


def _params(message: dict[str, Any]) -> dict[str, Any]:
    params = message.get("params")
    return params if isinstance(params, dict) else {}


def read_call(exchange: Exchange, tools: Sequence[OfferedTool]) -> McpCall | None:
    """None for any message but a call of one of these tools."""
    message = exchange.json() if exchange.method == "POST" else None
    if not isinstance(message, dict) or message.get("method") != "tools/call" or "id" not in message:
        return None
    name, args = _params(message).get("name"), _params(message).get("arguments")
    known = any(name == tool.name for tool in tools)
    return McpCall(message["id"], str(name), args if isinstance(args, dict) else {}) if known else None


def answer_other(exchange: Exchange, tools: Sequence[OfferedTool]) -> Answer:
    """The reply to a message that is not a call."""
    if exchange.method != "POST":
        return Answer(status=405, headers={"Allow": "POST"}, content_type=None)
    message = exchange.json()
    if not isinstance(message, dict):
        return _error(None, -32700 if message is None else -32600, "Send one JSON-RPC message.", 400)
    if "id" not in message or "method" not in message:
        # A cancellation is ignored too: with no session, a request's id names no one call.
        return Answer(status=202, content_type=None)
    match message["method"]:
        case "initialize":
            asked = _params(message).get("protocolVersion")
            greeting: dict[str, Any] = {
                "protocolVersion": asked if asked in REVISIONS else REVISIONS[-1],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "service", "version": __version__},
            }
            return _result(message["id"], greeting)
        case "ping":
            return _result(message["id"], {})
        case "tools/list":
            listed = [{"name": t.name, "description": t.description, "inputSchema": t.schema} for t in tools]
            return _result(message["id"], {"tools": listed})
        case "tools/call":
            return _error(message["id"], -32602, f"There is no such tool. {FAILURE}")
    return _error(message["id"], -32601, "Method not found")


def tool_result(call: McpCall, answer: Answer) -> Answer:
    """A plain HTTP reply as MCP has it: the status is 200, and the state is in the result."""
    failed = answer.status >= 400
    state = ({"status": "error"} if failed else {}) | json.loads(answer.body)
    content = [{"type": "text", "text": json.dumps(state)}]
    return _result(call.id, {"content": content, "structuredContent": state, "isError": failed})


@dataclass(frozen=True)
class McpResponder(ToolResponder):
    """An `error` is an HTTP status, as from a gateway. A `cut` is a stream that ends with no result."""

    answer: Callable[[], Coroutine[Any, Any, Answer]]
    call: McpCall

    async def partial(self, fault: Fault) -> Answer:
        return Answer(_KEEP_ALIVE + fault.shorten(fault.text or "").encode(), content_type=EVENT_STREAM)

    async def stream_error(self, fault: Fault) -> Answer:
        error = _error(self.call.id, -32603, f"{fault.message or 'The service had an error.'} {FAILURE}")
        return Answer(b"event: message\ndata: %b\n\n" % error.body, content_type=EVENT_STREAM)

    def heartbeat(self) -> Answer:
        return Answer(_KEEP_ALIVE, content_type=EVENT_STREAM)
