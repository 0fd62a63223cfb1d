"""PostHog exports: events of every sort, among which some are tool calls."""

from collections.abc import Mapping

from twice.scorecard.read.columns import leaf

_OWN_PROPERTIES = {
    "$ai_span": {
        "execution_id": "$ai_span_id",
        "action": "$ai_span_name",
        "is_error": "$ai_is_error",
        "duration": "$ai_latency",
        "error_category": "$ai_error_type",
        "task_id": "$ai_trace_id",
    },
    "$mcp_tool_call": {
        "execution_id": "uuid",
        "action": "$mcp_tool_name",
        "is_error": "$mcp_is_error",
        "duration": "$mcp_duration_ms",
        "error_category": "$mcp_error_type",
        "integration": "$mcp_server_name",
    },
}
_UNITS = {"$ai_latency": " s", "$mcp_duration_ms": " ms"}
_SPAN_TYPE = "$ai_span_type"
_KNOWN = {leaf(name) for names in _OWN_PROPERTIES.values() for name in (*names.values(), _SPAN_TYPE)}


def is_known(name: str) -> bool:
    return leaf(name) in _KNOWN


def is_export(names: Mapping[str, str]) -> bool:
    leaves = set(map(leaf, names))
    has_properties = any("properties" in name.lower() for name in names)
    return "event" in leaves and (has_properties or "distinctid" in leaves)


def adapt(fields: Mapping[str, str], names: Mapping[str, str]) -> dict[str, str]:
    """Each field's SQL, filled from PostHog's own tool events, and blank for its other `$` events."""
    sql = {leaf(name): value for name, value in names.items()}
    event = sql["event"]
    adapted = dict(fields)
    calls = [f"not starts_with(coalesce({event}, ''), '$')"]
    for name, properties in _OWN_PROPERTIES.items():
        if leaf(properties["action"]) not in sql:
            continue
        is_call = f"{event} = '{name}'"
        if name == "$ai_span" and leaf(_SPAN_TYPE) in sql:
            is_call += f" and coalesce({sql[leaf(_SPAN_TYPE)]}, '') in ('', 'tool', 'function')"
        calls.append(f"({is_call})")
        for field, column in properties.items():
            value = f"nullif({sql.get(leaf(column), 'null::varchar')}, '') || '{_UNITS.get(column, '')}'"
            if field == "is_error":
                value = f"coalesce({value}, 'false')"
            given = adapted.get(field, "null")
            adapted[field] = f"coalesce(nullif({given}, ''), case when {is_call} then {value} end)"
    for field in adapted.keys() & {"action", "execution_id"}:
        adapted[field] = f"case when {' or '.join(calls)} then {adapted[field]} end"
    return adapted
