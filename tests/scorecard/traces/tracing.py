"""tools/record_traces.py appends this to a framework's adapter, to turn on its tracing."""

# ruff: noqa: F821

import contextlib
import dataclasses
import json
import os
from pathlib import Path

import httpx

KEPT = ("gen_ai.operation.", "gen_ai.tool.name", "gen_ai.tool.call.id", "mcp.", "error.", "exception.type")
KEPT += ("exception.message", "$ai_span", "$ai_trace_id", "$ai_parent", "$ai_is_", "$ai_error", "$ai_lat")
KEPT += ("$ai_framework",)
untraced = run


def kept(values):
    """Prompts and tracebacks are left out: they are long, and name folders."""
    return {name: value for name, value in values.items() if name.startswith(KEPT)}


def open_telemetry(lines):
    from opentelemetry import trace
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

    def keep(span):
        printed = json.loads(span.to_json())
        del printed["resource"]
        for part in (printed, *printed["events"]):
            part["attributes"] = kept(part["attributes"])
        lines.append(printed)
        return ""

    os.environ.pop("OTEL_SDK_DISABLED", None)
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter(formatter=keep)))
    trace.set_tracer_provider(provider)
    if FRAMEWORK == "pydantic-ai":
        Agent.instrument_all()


def posthog(lines):
    from posthog import Posthog
    from posthog.ai.langchain import CallbackHandler

    def keep(event):
        lines.append(event | {"properties": kept(event["properties"])})

    client = Posthog("none", host="http://127.0.0.1:1", send=False, before_send=keep)
    made = make_agent
    globals()["make_agent"] = lambda *given: made(*given).with_config(callbacks=[CallbackHandler(client)])


def run(task):
    lines = []
    (posthog if FRAMEWORK == "langgraph" else open_telemetry)(lines)
    url = task.tools and task.tools[0].url

    def charge(order: str) -> str:
        """Charges an order."""
        return httpx.post(url, json={"order": order}, trust_env=False).text

    task = dataclasses.replace(task, tools=[dataclasses.replace(t, function=charge) for t in task.tools])
    if task.prompt == "mcp-server":
        task = dataclasses.replace(task, tools=(), mcp_url=serve(charge))
    try:
        return (retry_in_one_trace if (FRAMEWORK, task.prompt) == ("adk", "lost") else untraced)(task)
    finally:
        text = "".join(json.dumps(line, default=str) + "\n" for line in lines)
        Path(TRACES, f"{FRAMEWORK}.{task.prompt}.jsonl").write_text(text)


def retry_in_one_trace(task):
    """As a request handler does that tries its job three times."""
    from opentelemetry import trace

    with trace.get_tracer("job").start_as_current_span("job"):
        for _ in range(2):
            with contextlib.suppress(Exception):
                untraced(task)
        return untraced(task)


def serve(tool):
    """An MCP server of the SDK's own in front of the tool, so that the server's span is there too."""
    import socket
    import threading

    import uvicorn
    from mcp.server.mcpserver import MCPServer

    server = MCPServer("shop")
    server.tool()(tool)
    listener = socket.create_server(("127.0.0.1", 0))
    web = uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error"))
    threading.Thread(target=web.run, args=([listener],), daemon=True).start()
    return f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
