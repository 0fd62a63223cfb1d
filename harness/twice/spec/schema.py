"""The JSON Schema of a tool's arguments: whether a call fits it, and a call that does."""

from typing import Any

from pydantic import JsonValue

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (type(None),),
}
_FORMATS = {
    "date": "2031-03-14",
    "date-time": "2031-03-14T09:30:00Z",
    "email": "customer@example.com",
    "uri": "https://example.com/item",
    "uuid": "3f2b8c1e-7d4a-4b6f-9a1c-2e8d7b6a1c3f",
}
_NOT_FOLLOWED = ("$ref", "allOf", "pattern")


def types_of(schema: dict[str, Any]) -> list[Any]:
    kind = schema.get("type", [])
    return kind if isinstance(kind, list) else [kind]


def check_schema(schema: dict[str, Any]) -> None:
    """Raises ValueError unless it describes named arguments."""
    properties, required = schema.get("properties", {}), schema.get("required", [])
    if schema.get("type", "object") != "object" or not isinstance(properties, dict):
        raise ValueError('is not the schema of an object. Give it type = "object" and `properties`.')
    if "properties" not in schema and (
        stray := [key for key in ("parameters", "input_schema", "inputSchema", "function") if key in schema]
    ):
        raise ValueError(f"is a whole tool. Give only the schema of its arguments, from inside '{stray[0]}'.")
    for name, about in properties.items():
        if not isinstance(about, dict) or not all(str(kind) in _TYPES for kind in types_of(about)):
            raise ValueError(f"the property '{name}' needs a schema with a type out of: {', '.join(_TYPES)}.")
        if not isinstance(about.get("enum", []), list):
            raise ValueError(f"the enum of '{name}' is not a list. Write it in brackets.")
    if not isinstance(required, list) or any(str(name) not in properties for name in required):
        raise ValueError("`required` is not a list of names from `properties`. Correct it.")


def _is_a(value: object, kind: str) -> bool:
    whole = kind == "integer" and isinstance(value, float) and value.is_integer()
    return whole or type(value) in _TYPES[kind]


def misfit(schema: dict[str, Any], args: object) -> str | None:
    """What is wrong with a call's arguments: their names, types and enums. A null counts as left out."""
    if not isinstance(args, dict):
        return "The arguments must be a JSON object."
    properties = schema.get("properties", {})
    given = {name: value for name, value in args.items() if value is not None}
    for name in schema.get("required", []):
        if name not in given and "null" not in types_of(properties[name]):
            return f"The argument {name} is missing."
    for name, value in given.items():
        if name not in properties:
            return f"There is no argument {name}."
        kinds = types_of(properties[name])
        if kinds and not any(_is_a(value, kind) for kind in kinds):
            return f"The argument {name} must be of type {' or '.join(kinds)}."
        if value not in properties[name].get("enum", [value]):
            return f"The argument {name} must be one of: {', '.join(map(str, properties[name]['enum']))}."
    return None


def example(name: str, schema: Any) -> JsonValue:
    """A value for the schema, with only its required parts. Raises ValueError where none can be made."""
    try:
        return _example(name, schema)
    except (LookupError, TypeError, AttributeError, RecursionError):
        raise ValueError(f"no value can be made up for '{name}'. Give the call's `args`.") from None


def _example(name: str, schema: dict[str, Any]) -> Any:
    stated = [
        *schema.get("examples", []),
        schema.get("const"),
        *schema.get("enum", []),
        schema.get("default"),
    ]
    if values := [value for value in stated if value is not None]:
        return values[0]
    if any(key in schema for key in _NOT_FOLLOWED):
        raise LookupError
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return example(name, [choice for choice in choices if choice.get("type") != "null"][0])  # noqa: RUF015
    match next((kind for kind in types_of(schema) if kind != "null"), "string"):
        case "object":
            return {part: example(part, schema["properties"][part]) for part in schema.get("required", [])}
        case "array":
            return [example(name, schema.get("items", {}))] * max(1, min(schema.get("minItems", 1), 10))
        case "integer" | "number":
            low = schema["exclusiveMinimum"] + 1 if "exclusiveMinimum" in schema else schema.get("minimum", 0)
            return min(max(12, low), schema.get("maximum", 1e18), schema.get("exclusiveMaximum", 1e18) - 1)
        case "boolean":
            return True
    text = f"{name.replace('_', '-')}-73".ljust(min(schema.get("minLength", 0), 1000), "x")
    return _FORMATS.get(schema.get("format", ""), text[: schema.get("maxLength")])
