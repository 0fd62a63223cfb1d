"""HTTP and MCP. Both only translate, which is why they behave alike."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from invocations import Invocations, refusal

PATH = "/v1/invocations"
TOOLS = {"invoke_service": ["service_id", "input", "idempotency_key"], "get_invocation": ["invocation_id"]}


def _describe(name: str) -> dict[str, Any]:
    properties = {argument: {"type": "string"} for argument in TOOLS[name]}
    return {
        "name": name,
        "inputSchema": {"type": "object", "properties": properties, "required": TOOLS[name]},
    }


def _answer_mcp(layer: Invocations, method: Any, params: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        about = {"name": "reference", "version": "1"}
        return {
            "result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
        }
    if method in ("ping", "tools/list"):
        return {"result": {} if method == "ping" else {"tools": list(map(_describe, TOOLS))}}
    if method != "tools/call" or params.get("name") not in TOOLS:
        return {"error": {"code": -32602 if method == "tools/call" else -32601, "message": "Not found"}}
    arguments = dict(params.get("arguments") or {})
    if params["name"] == "get_invocation":
        status, state = layer.collect(str(arguments.get("invocation_id")))
    else:
        status, state = layer.invoke(arguments.pop("idempotency_key", None), arguments)
    content = [{"type": "text", "text": json.dumps(state)}]
    return {"result": {"content": content, "structuredContent": state, "isError": status >= 400}}


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


def listen(layer: Invocations) -> str:
    class Handler(BaseHTTPRequestHandler):
        def answer(self, status: int, state: dict[str, Any] | None) -> None:
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            if state and "retry_after_seconds" in state:
                self.send_header("Retry-After", str(state["retry_after_seconds"]))
            self.end_headers()
            self.wfile.write(b"" if state is None else json.dumps(state).encode())

        def do_GET(self) -> None:
            if self.path == "/mcp":
                self.answer(405, None)
            else:
                self.answer(*layer.collect(self.path.removeprefix(f"{PATH}/")))

        def do_POST(self) -> None:
            body = None
            with suppress(ValueError):
                body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))))
            if not isinstance(body, dict) or self.path not in (PATH, "/mcp"):
                self.answer(*refusal(400, "invalid_request"))
            elif self.path == PATH:
                self.answer(*layer.invoke(self.headers["Idempotency-Key"], body))
            elif "id" in body:
                answer = _answer_mcp(layer, body.get("method"), body.get("params") or {})
                self.answer(200, {"jsonrpc": "2.0", "id": body["id"], **answer})
            else:
                self.answer(202, None)

    server = _Server(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(None,), daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"
