"""The JSON Schema of a tool's arguments: whether it is sound, and whether a call fits it."""

from typing import Any

_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")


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


def _validator(schema: dict[str, Any]) -> Any:
    # jsonschema is slow to import, and most runs never need it.
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    # With a registry of its own, it fetches no `$ref` from the network.
    return validators.validator_for(schema, Draft202012Validator)(schema, registry=Registry())


def check_keywords(schema: dict[str, Any]) -> None:
    """Raises ValueError unless it is valid JSON Schema throughout."""
    from jsonschema import SchemaError

    try:
        _validator(schema).check_schema(schema)
    except SchemaError as error:
        place = ".".join(map(str, error.absolute_path))
        raise ValueError(
            f"`parameters` is not JSON Schema at {place}: {error.message}. Correct it."
        ) from None


def misfit(schema: dict[str, Any], args: object) -> str | None:
    """What is wrong with a call's arguments. A null counts as left out, and no other names are allowed."""
    from referencing.exceptions import Unresolvable

    if not isinstance(args, dict):
        return "The arguments must be a JSON object."
    properties, required = schema.get("properties", {}), schema.get("required", [])
    nullable = {name: None for name in required if "null" in _types_of(properties[name])}
    given = nullable | {name: value for name, value in args.items() if value is not None}
    if missing := [name for name in required if name not in given]:
        return f"The argument {missing[0]} is missing."
    if unknown := [name for name in given if name not in properties]:
        return f"There is no argument {unknown[0]}."
    try:
        error = next(_validator(schema).iter_errors(given), None)
    except Unresolvable as lost:
        return f"The schema refers to {lost.ref}, which it does not hold."
    if error is None:
        return None
    name = ".".join(map(str, error.absolute_path))
    if error.validator == "type":
        return f"The argument {name} must be of type {' or '.join(_types_of(error.schema))}."
    if error.validator == "enum":
        return f"The argument {name} must be one of: {', '.join(map(str, error.validator_value))}."
    return f"{f'The argument {name} does' if name else 'The arguments do'} not fit: {error.message}."
