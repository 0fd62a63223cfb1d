"""Which format results are in. They are in format 1 for as long as its readers can open them."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

from twice.records.model import RunRecord


@cache
def _format_1() -> dict[str, Any]:
    schema: dict[str, Any] = json.loads((files("twice.records") / "format-1.json").read_bytes())
    return schema


def manifest_fits_format_1(data: dict[str, Any]) -> bool:
    if not data.keys() <= _format_1()["properties"].keys():
        return False
    from jsonschema import Draft202012Validator

    return bool(Draft202012Validator(_format_1()).is_valid(data))


def record_fits_format_1(record: RunRecord) -> bool:
    schema = _format_1()

    def uses_only(model: Any, known: list[str]) -> bool:
        fields = type(model).model_fields
        return all(
            getattr(model, name) == fields[name].default for name in model.model_fields_set.difference(known)
        )

    return uses_only(record, schema["x-record"]) and all(
        event.kind in schema["x-kinds"] and uses_only(event, schema["x-event"]) for event in record.journal
    )
