"""A shop on the official MCP server: on stdio, or with a port over HTTP."""

import sys

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("shop", log_level="ERROR")


@server.tool()
def refund(order: str) -> str:
    if not order:
        raise ValueError("Name an order.")
    return "refunded"


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def look() -> str:
    return "open"


@server.tool(annotations=ToolAnnotations(idempotent_hint=True))
def close(order: str) -> str:
    return "closed"


server.run(
    *(["streamable-http"] if sys.argv[1:] else []), **({"port": int(sys.argv[1])} if sys.argv[1:] else {})
)
