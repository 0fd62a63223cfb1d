"""Arguments made from a tool's JSON Schema, for a tool that the scripted model has never seen."""

import math
from typing import Any

DEEPEST = 8
LONGEST = 1000
_FORMATS = {
    "date": "2030-01-01",
    "date-time": "2030-01-01T12:00:00Z",
    "time": "12:00:00",
    "duration": "PT1H",
    "email": "someone@example.com",
    "uri": "https://example.com/",
    "url": "https://example.com/",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uuid": "00000000-0000-4000-8000-000000000001",
}


def _bound(schema: dict[str, Any], name: str, default: float) -> float:
    value = schema.get(name)
    return value if isinstance(value, int | float) and not isinstance(value, bool) else default


def _number(schema: dict[str, Any]) -> float:
    low, high = _bound(schema, "minimum", -math.inf), _bound(schema, "maximum", math.inf)
    above = _bound(schema, "exclusiveMinimum", -math.inf)
    below = _bound(schema, "exclusiveMaximum", math.inf)
    step = _bound(schema, "multipleOf", 1) or 1
    edges = [edge for edge in (low, above, high, below) if math.isfinite(edge)]
    near = [(edge // step + more) * step for edge in edges for more in (0, 1, -1)]
    middle = (max(low, above) + min(high, below)) / 2
    fitting = (n for n in (step, *near, middle) if low <= n <= high and above < n < below)
    number = next(fitting, step)
    return int(number) if number == int(number) else number


def _text(schema: dict[str, Any], name: str, text: str) -> str:
    form = str(schema.get("format") or name.lower().rpartition("_")[2])
    shortest, longest = min(_bound(schema, "minLength", 0), LONGEST), _bound(schema, "maxLength", 10**6)
    return _FORMATS.get(form, text).ljust(int(shortest), "A")[: int(longest)]


def _resolved(schema: Any, root: dict[str, Any], depth: int = 0) -> dict[str, Any]:
    """With references followed, and one alternative chosen."""
    if not isinstance(schema, dict) or depth > DEEPEST:
        return {}
    parts: list[Any] = []
    if isinstance(reference := schema.get("$ref"), str):
        target: Any = root
        for step in reference.split("/")[1:]:
            target = target.get(step) if isinstance(target, dict) else None
        parts.append(target)
    for word in ("anyOf", "oneOf", "allOf"):
        if isinstance(options := schema.get(word), list):
            options = [one for one in options if isinstance(one, dict) and one.get("type") != "null"]
            parts += options if word == "allOf" else options[:1]
    whole = dict(schema)
    for part in parts:
        for key, value in _resolved(part, root, depth + 1).items():
            ours = whole.setdefault(key, value)
            if key == "properties" and isinstance(ours, dict) and isinstance(value, dict):
                whole[key] = value | ours
            elif key == "required" and isinstance(ours, list) and isinstance(value, list):
                whole[key] = ours + value
    return whole


def _value(written: Any, root: dict[str, Any], name: str, text: str, depth: int) -> Any:
    schema = _resolved(written, root)
    if "const" in schema:
        return schema["const"]
    for word in ("examples", "enum"):
        if isinstance(schema.get(word), list) and schema[word]:
            return schema[word][0]
    if schema.get("default") is not None:
        return schema["default"]
    kinds = schema["type"] if isinstance(schema.get("type"), list) else [schema.get("type")]
    kind = next((kind for kind in kinds if kind != "null"), "null")
    if kind == "null" or depth > DEEPEST:
        return None
    if kind == "object" or "properties" in schema:
        return _fields(schema, root, text, depth + 1)
    if kind == "array":
        # An array that may be empty is where a schema that refers to itself can end.
        count = int(min(max(_bound(schema, "minItems", 0), depth < DEEPEST / 2), 20))
        items = schema.get("prefixItems") or [schema.get("items")] * count
        return [_value(item, root, name, text, depth + 1) for item in items]
    if kind in ("integer", "number"):
        return _number(schema)
    return True if kind == "boolean" else _text(schema, name, text)


def _fields(schema: dict[str, Any], root: dict[str, Any], text: str, depth: int) -> dict[str, Any]:
    properties, required = schema.get("properties"), schema.get("required")
    if not isinstance(properties, dict):
        return {}
    # Hand-written schemas often leave `required` out, although the function needs every argument.
    names = [name for name in properties if (name in required if isinstance(required, list) else depth < 3)]
    return {name: _value(properties[name], root, name, text, depth) for name in names}


def invent(schema: dict[str, Any], text: str = "A") -> dict[str, Any]:
    """The same schema always gives the same arguments. `text` is the value of a plain string."""
    return _fields(_resolved(schema, schema), schema, text, 0)
