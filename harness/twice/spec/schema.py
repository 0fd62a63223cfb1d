"""The JSON Schema of a tool's arguments: whether it is sound, and whether a call fits it."""

from typing import Any

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (type(None),),
}


def _types_of(schema: dict[str, Any]) -> list[Any]:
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
        if not isinstance(about, dict) or not all(str(kind) in _TYPES for kind in _types_of(about)):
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
        if name not in given and "null" not in _types_of(properties[name]):
            return f"The argument {name} is missing."
    for name, value in given.items():
        if name not in properties:
            return f"There is no argument {name}."
        kinds = _types_of(properties[name])
        if kinds and not any(_is_a(value, kind) for kind in kinds):
            return f"The argument {name} must be of type {' or '.join(kinds)}."
        if value not in properties[name].get("enum", [value]):
            return f"The argument {name} must be one of: {', '.join(map(str, properties[name]['enum']))}."
    return None
