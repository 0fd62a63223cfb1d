"""OpenTelemetry traces, from OTLP, Tempo, Jaeger or the SDK's console exporter, turned into events."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from twice.scorecard.read import columns
from twice.scorecard.read.table import BadValueError
from twice.scorecard.read.times import parse_moment
from twice.scorecard.vocabulary import cause_of

_FROM_ATTRIBUTES = ("environment", "internal", "integration", "task_id", "write", "version", "error_category")
_ERROR = ("2", "error", "status_code_error")
_BATCHES = ("resourceSpans", "resource_spans", "batches")
# One framework adds a span of this name after parallel calls, and gives this id to a call that raised.
_NO_TOOL, _NO_ID = "(merged tools)", "<not specified>"

JsonObject = dict[str, Any]
SpanKey = tuple[str, str]
"""The ids of a trace and of a span."""


def is_trace(keys: Collection[str]) -> bool:
    if any(key in keys for key in _BATCHES) or ("spans" in keys and "processes" in keys):
        return True
    return "attributes" in keys and (
        "startTimeUnixNano" in keys or ("context" in keys and "start_time" in keys)
    )


@dataclass
class Traces:
    """A framework, an MCP client and an MCP server may each have a span for one call, in any files."""

    _parents: dict[SpanKey, str] = field(default_factory=dict)
    _calls: dict[SpanKey, tuple[JsonObject, str | None]] = field(default_factory=dict)
    held: list[tuple[int, SpanKey, JsonObject]] = field(default_factory=list)
    """The tool spans of the file that is being read, each with its line."""

    def read(self, record: dict[str, Any], line: int, chosen: Mapping[str, str]) -> list[JsonObject]:
        """Holds the tool spans. Each other span gives an event with no action and no id."""
        try:
            found = [self._add(span, resource, chosen) for span, resource in _spans(record)]
        except (AttributeError, TypeError, KeyError, ValueError, OverflowError):
            raise BadValueError(
                line, "starts a trace that is not OpenTelemetry's JSON. Export it again as OTLP JSON."
            ) from None
        self.held += [(line, key, event) for key, event in found if event["action"]]
        return [event for _, event in found if not event["action"]]

    def _add(
        self, span: JsonObject, resource: JsonObject, chosen: Mapping[str, str]
    ) -> tuple[SpanKey, JsonObject]:
        own, ids = _attributes(span), span.get("context") or span
        key = str(_get(ids, "traceId", "trace_id") or ""), str(_get(ids, "spanId", "span_id") or "")
        call = None if own.get("gen_ai.tool.call.id") == _NO_ID else own.get("gen_ai.tool.call.id")
        event = _event(span, own, resource, chosen, key[0], call or key[1])
        if event["action"] and key[1]:
            self._calls[key] = event, call
        # What lies below an agent's span is that agent's own work, even inside a tool.
        is_agent = "agent" in str(own.get("gen_ai.operation.name"))
        if (parent := _get(span, "parentSpanId", "parent_span_id", "parent_id")) and not is_agent:
            self._parents[key] = str(parent)
        return key, event

    def settled(self, key: SpanKey, event: JsonObject) -> JsonObject:
        """Once all is read. A call's outermost span says how it ended, and an inner one how it failed."""
        outer, seen = event, set()
        call = self._calls[key][1] if key in self._calls else None
        while key in self._parents and key not in seen:
            seen.add(key)
            if (key := (key[0], self._parents[key])) in self._calls:
                above, its_call = self._calls[key]
                # A client may put the server's name before the tool's.
                if not str(above["action"]).endswith(str(event["action"])) or call not in (None, its_call):
                    break
                outer = above
        if outer is event:
            return event
        if event["status"] != "failed":
            return event | {"action": None, "execution_id": None, "status": None}
        before = min(int(event["timestamp"]), int(outer["timestamp"]) - 1000)
        return outer | {
            "timestamp": str(before),
            "status": "failed",
            "error_category": event["error_category"],
        }


def _get(item: dict[str, Any], *names: str) -> Any:
    return next((item[name] for name in names if item.get(name)), None)


def _spans(record: dict[str, Any]) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    if "attributes" in record:
        yield record, _attributes(record.get("resource") or {})
    for batch in _get(record, *_BATCHES) or ():
        resource = _attributes(batch.get("resource") or {})
        for scope in _get(batch, "scopeSpans", "scope_spans", "instrumentationLibrarySpans") or ():
            for span in scope.get("spans") or ():
                yield span, resource
    for span in record["spans"] if "processes" in record else ():
        yield _from_jaeger(span), _tags(record["processes"].get(span.get("processID"), {}).get("tags"))


def _tags(tags: list[JsonObject] | None) -> dict[str, Any]:
    return {tag["key"]: tag.get("value") for tag in tags or ()}


def _from_jaeger(span: JsonObject) -> JsonObject:
    tags = _tags(span.get("tags"))
    parents = [one["spanID"] for one in span.get("references") or () if one.get("refType") == "CHILD_OF"]
    failed = str(tags.get("error")).lower() == "true"
    return {
        "name": span.get("operationName"),
        "trace_id": span["traceID"],
        "span_id": span["spanID"],
        "parent_id": next(iter(parents), None),
        "start_time": span["startTime"] * 1000,
        "end_time": (span["startTime"] + span["duration"]) * 1000,
        "status": {
            "code": "error" if failed else tags.get("otel.status_code"),
            "message": tags.get("otel.status_description"),
        },
        "attributes": tags,
        "events": [{"attributes": _tags(log.get("fields"))} for log in span.get("logs") or ()],
    }


def _attributes(owner: dict[str, Any]) -> dict[str, Any]:
    given = owner.get("attributes") or {}
    if isinstance(given, dict):
        return given
    return {item["key"]: next(iter((item.get("value") or {}).values()), None) for item in given}


def _nanoseconds(value: Any) -> int:
    if isinstance(value, str) and not value.isdigit():
        return round(parse_moment(value, day_first=None).timestamp() * 1e6) * 1000
    return int(value or 0)


def _cause(span: JsonObject, given: object) -> str | None:
    """The error's type, or else the class of the span's last exception, without its module."""
    raised = [one for one in map(_attributes, span.get("events") or ()) if one.get("exception.type")]
    last = raised[-1] if raised else {}
    said = last.get("exception.message") or _get(span.get("status") or {}, "message", "description")
    return cause_of(str(given or last.get("exception.type", "").rpartition(".")[2]), str(said or "")) or None


def _event(
    span: JsonObject, own: JsonObject, resource: JsonObject, chosen: Mapping[str, str], trace: str, call: str
) -> JsonObject:
    start = _nanoseconds(_get(span, "startTimeUnixNano", "start_time_unix_nano", "start_time"))
    end = _nanoseconds(_get(span, "endTimeUnixNano", "end_time_unix_nano", "end_time"))
    event: dict[str, Any] = {"timestamp": str(end or start), "action": None, "execution_id": None}
    name = span.get("name") or ""
    named = name.startswith("execute_tool") or "gen_ai.tool.name" in own
    operation = own.get("gen_ai.operation.name", "execute_tool" if named else "")
    if operation != "execute_tool" or own.get("gen_ai.tool.name") == _NO_TOOL:
        return event | {"status": None}

    attributes = resource | own
    found = columns.match(attributes, chosen)
    code = str(_get(span.get("status") or {}, "code", "status_code")).lower()
    failed = code in _ERROR or bool(own.get("error.type"))
    event |= {
        # Some models number their calls from one in every conversation, so an id holds only within its trace.
        "execution_id": f"{trace}/{call}" if call else None,
        "action": own.get("gen_ai.tool.name") or name.removeprefix("execute_tool").strip() or "execute_tool",
        "status": "started" if not end else "failed" if failed else "success",
        "duration_ms": (end - start) / 1e6 if start and end else None,
        "task_id": trace,
    }
    if "execution_id" in attributes:
        event["execution_id"] = attributes["execution_id"]
    event |= {field: attributes[found[field]] for field in _FROM_ATTRIBUTES if field in found}
    event["error_category"] = _cause(span, event.get("error_category"))
    # Under the user's own name for it, where `--map` will look.
    return event | {chosen[field]: attributes[found[field]] for field in chosen if field in found}
