"""OpenTelemetry traces, as OTLP JSON or as the SDK's console exporter prints them, turned into events."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from twice.scorecard.read import columns
from twice.scorecard.read.source import BadValueError
from twice.scorecard.read.times import parse_moment

_FROM_ATTRIBUTES = ("environment", "internal", "integration", "task_id", "write", "version", "error_category")
_ERROR = ("2", "error", "status_code_error")


def is_trace(keys: Collection[str]) -> bool:
    if "resourceSpans" in keys or "resource_spans" in keys:
        return True
    return "attributes" in keys and (
        "startTimeUnixNano" in keys or ("context" in keys and "start_time" in keys)
    )


def events(record: dict[str, Any], line: int, chosen: Mapping[str, str]) -> list[dict[str, Any]]:
    """One event for each span. A span that is not a tool call gives an event with no action and no id."""
    try:
        return [_event(span, resource, chosen) for span, resource in _spans(record)]
    except (AttributeError, TypeError, KeyError, ValueError, OverflowError):
        raise BadValueError(
            line, "starts a trace that is not OpenTelemetry's JSON. Export it again as OTLP JSON."
        ) from None


def _get(item: dict[str, Any], *names: str) -> Any:
    return next((item[name] for name in names if item.get(name)), None)


def _spans(record: dict[str, Any]) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    if "attributes" in record:
        yield record, _attributes(record.get("resource") or {})
    for batch in _get(record, "resourceSpans", "resource_spans") or ():
        resource = _attributes(batch.get("resource") or {})
        for scope in _get(batch, "scopeSpans", "scope_spans", "instrumentationLibrarySpans") or ():
            for span in scope.get("spans") or ():
                yield span, resource


def _attributes(owner: dict[str, Any]) -> dict[str, Any]:
    given = owner.get("attributes") or {}
    if isinstance(given, dict):
        return given
    return {item["key"]: next(iter((item.get("value") or {}).values()), None) for item in given}


def _nanoseconds(value: Any) -> int:
    if isinstance(value, str) and not value.isdigit():
        return round(parse_moment(value, day_first=None).timestamp() * 1e6) * 1000
    return int(value or 0)


def _exception(span: dict[str, Any]) -> str | None:
    """The class of the last exception that the span recorded, without its module."""
    names = [_attributes(event).get("exception.type") for event in span.get("events") or ()]
    return next((name.rpartition(".")[2] for name in reversed(names) if name), None)


def _event(span: dict[str, Any], resource: dict[str, Any], chosen: Mapping[str, str]) -> dict[str, Any]:
    own = _attributes(span)
    start = _nanoseconds(_get(span, "startTimeUnixNano", "start_time_unix_nano", "start_time"))
    end = _nanoseconds(_get(span, "endTimeUnixNano", "end_time_unix_nano", "end_time"))
    event: dict[str, Any] = {"timestamp": str(end or start), "action": None, "execution_id": None}
    name = span.get("name") or ""
    named = name.startswith("execute_tool") or "gen_ai.tool.name" in own
    if own.get("gen_ai.operation.name", "execute_tool" if named else "") != "execute_tool":
        return event | {"status": None}

    attributes = resource | own
    found = columns.match(attributes, chosen)
    ids = span.get("context") or span
    trace = _get(ids, "traceId", "trace_id") or ""
    # Some models number their calls from one in every conversation, so an id holds only within its trace.
    call = own.get("gen_ai.tool.call.id") or _get(ids, "spanId", "span_id")
    code = str(_get(span.get("status") or {}, "code", "status_code")).lower()
    failed = code in _ERROR or bool(own.get("error.type"))
    event |= {
        "execution_id": f"{trace}/{call}" if call else None,
        "action": own.get("gen_ai.tool.name") or name.removeprefix("execute_tool").strip() or "execute_tool",
        "status": "started" if not end else "failed" if failed else "success",
        "duration_ms": (end - start) / 1e6 if start and end else None,
        "task_id": trace,
        "error_category": _exception(span),
    }
    if "execution_id" in attributes:
        event["execution_id"] = attributes["execution_id"]
    event |= {field: attributes[found[field]] for field in _FROM_ATTRIBUTES if field in found}
    # Under the user's own name for it, where `--map` will look.
    return event | {chosen[field]: attributes[found[field]] for field in chosen if field in found}
