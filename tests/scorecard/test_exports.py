"""PostHog and OpenTelemetry."""

import csv
import io
import json

import duckdb
import pytest

SECRET = "someone@example.com"
TIME = "2026-08-01 10:00:00+00:00"


def captured(event, **properties):
    person = {"properties": {"email": SECRET, "is_internal": properties.pop("staff", False)}}
    properties |= {"prompt": SECRET}
    return {
        "uuid": event,
        "event": event,
        "timestamp": TIME,
        "distinct_id": SECRET,
        "person": person,
        "properties": properties,
    }


POSTHOG = [
    captured("$pageview", duration_ms="a while"),
    captured("button_clicked", tool="eraser"),
    captured("tool_call_started", execution_id="a", tool="send"),
    captured("tool_call_completed", execution_id="a", tool="send", duration_ms=500),
    captured("Tool Call Failed", execution_id="b", tool="send", error_category="not_connected"),
    captured("tool_call_completed", execution_id="c", tool="send", staff=True),
    captured("tool_called", execution_id="d", tool="send", success=False),
    captured("$ai_span", **{"$ai_span_id": "e", "$ai_span_name": "find", "$ai_latency": 1.125}),
    captured("$ai_generation", **{"$ai_span_id": "f", "$ai_span_name": "chat", "$ai_latency": 9}),
    captured(
        "$mcp_tool_call", **{"$mcp_tool_name": "find", "$mcp_duration_ms": 2000, "$mcp_is_error": False}
    ),
]


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, sorted({key for row in rows for key in row}))
    writer.writeheader()
    writer.writerows({k: json.dumps(v) if isinstance(v, dict) else v for k, v in row.items()} for row in rows)
    return text.getvalue()


def flat(event):
    own = {f"properties.{key}": value for key, value in event["properties"].items()}
    staff = {"person.properties.is_internal": event["person"]["properties"]["is_internal"]}
    return {f"*.{key}": value for key, value in (event | own | staff).items() if not isinstance(value, dict)}


SHAPES = {
    "json lines": "\n".join(map(json.dumps, POSTHOG)),
    "api reply": json.dumps({"next": None, "results": POSTHOG}, indent=1),
    "query reply": json.dumps(
        {"columns": list(POSTHOG[0]), "results": [list(row.values()) for row in POSTHOG]}
    ),
    "csv of json": as_csv(POSTHOG),
    "flat csv": as_csv([flat(event) for event in POSTHOG]),
}


@pytest.mark.parametrize("shape", [*SHAPES, "parquet"])
def test_a_posthog_export_gives_its_tool_calls_and_no_identity(run, save, shape):
    path = save(SHAPES.get(shape, SHAPES["json lines"]), "export.json")
    if shape == "parquet":
        duckdb.connect().execute(f"copy (from '{path}') to '{path}.parquet'")
        path = f"{path}.parquet"
    result = run(path, "--format", "json")
    scored = json.loads(result.stdout)
    assert [step["dropped"] for step in scored["funnel"]] == [0, 3, 0, 1, 0, 1, 0]
    assert [scored[key] for key in ("executions", "succeeded", "gate_failures", "success_p50_s")] == [
        5,
        3,
        1,
        1.125,
    ]
    assert SECRET not in result.stdout + result.stderr


def pairs(attributes):
    return [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]


def span(trace, second, status=0, operation="execute_tool", **attributes):
    start = (1786663800 + second) * 10**9
    standard = {
        "gen_ai.operation.name": operation,
        "gen_ai.tool.name": "send",
        "gen_ai.tool.call.id": "call_0",
    }
    return {
        "traceId": trace,
        "spanId": f"{second:016x}",
        "startTimeUnixNano": str(start),
        "endTimeUnixNano": str(start + 250_000_000),
        "status": {"code": status},
        "attributes": pairs(standard | {"gen_ai.tool.call.arguments": SECRET} | attributes),
    }


def batch(environment, *spans):
    resource = {"attributes": pairs({"deployment.environment.name": environment, "service.version": "2.1"})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": list(spans)}]}]}


@pytest.mark.parametrize("indent", [None, 2])
def test_otlp_tool_spans_are_executions_within_their_trace(run, save, indent):
    timeout = {"error.type": "TimeoutError", "peer": "mail"}
    batches = [
        batch("production", span("t1", 0, 2), span("t1", 5), span("t1", 6, operation="chat")),
        batch("production", span("t2", 7, "STATUS_CODE_ERROR", **timeout)),
        batch("staging", span("t3", 8)),
    ]
    path = save("\n".join(json.dumps(one, indent=indent) for one in batches))
    result = run(path, "--format", "json", "--map", "integration=peer")
    scored = json.loads(result.stdout)
    assert [step["dropped"] for step in scored["funnel"]] == [0, 1, 1, 0, 0, 0, 1]
    assert (scored["succeeded"], scored["success_p50_s"], scored["retry_time"]["p50_s"]) == (1, 0.25, 5)
    assert [call["execution_id"] for call in scored["ambiguous_writes"]] == ["t2/call_0"]
    assert [row["name"] for row in scored["by_integration"]] == ["(none)", "mail"]
    assert scored["layers"][2]["version"] == "2.1"
    assert SECRET not in result.stdout + result.stderr


def test_spans_from_the_console_exporter_are_read(card, save):
    printed = {
        "name": "execute_tool send",
        "context": {"trace_id": "0x1", "span_id": "0x2"},
        "start_time": "2026-08-01T10:00:00.000000Z",
        "end_time": "2026-08-01T10:00:01.500000Z",
        "status": {"status_code": "ERROR"},
        "events": [{"attributes": {"exception.type": "httpx.ReadTimeout"}}],
        "attributes": {},
    }
    scored = card(save(json.dumps(printed, indent=4)))
    (call,) = scored["ambiguous_writes"]
    assert (call["action"], call["category"], call["duration_s"]) == ("send", "read_timeout", 1.5)
