"""The world `support`: tools given by their schemas. A write adds a record, and a read lists them."""

import json
import keyword
import re
from typing import Any, ClassVar, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from twice.spec.schema import check_schema
from twice.spec.strict import Strict, suggest
from twice.spec.worlds import WorldSetup


class Tool(Strict):
    name: str
    """As the model calls it."""
    description: str = ""
    """What the model is told of it."""
    parameters: dict[str, JsonValue] = {}
    """The JSON Schema of its arguments, as a table or as JSON text."""
    write: bool
    """Whether a call changes something."""
    lists: str | None = None
    """For a read: the write whose records it returns. Default: those of every write."""

    @field_validator("name")
    @classmethod
    def _apis_take_the_name(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Za-z_][\w-]{0,63}", name, re.ASCII):
            raise ValueError(f"models cannot call '{name}'. Use a letter, then up to 63 of A-Z a-z 0-9 _ -.")
        return name

    @field_validator("parameters", mode="before")
    @classmethod
    def _read_json(cls, parameters: object) -> object:
        try:
            return json.loads(parameters) if isinstance(parameters, str) else parameters
        except (ValueError, RecursionError) as error:
            raise ValueError(f"is not valid JSON: {error}. Correct it.") from None

    @field_validator("parameters")
    @classmethod
    def _can_be_a_function(cls, parameters: dict[str, Any]) -> dict[str, Any]:
        check_schema(parameters)
        for name in parameters.get("properties", {}):
            if not name.isidentifier() or keyword.iskeyword(name):
                raise ValueError(f"frameworks cannot pass '{name}' to a Python function. Rename it here.")
        return parameters


def check_tools(tools: tuple[Tool, ...]) -> None:
    names = [tool.name for tool in tools]
    writes = [tool.name for tool in tools if tool.write]
    for tool in tools:
        if names.count(tool.name) > 1:
            raise ValueError(f"two tools are named '{tool.name}'. Rename one.")
        if tool.lists is not None and (tool.write or not writes):
            raise ValueError(f"tool '{tool.name}': `lists` is for a read, and names a write. Remove it.")
        if tool.lists not in (None, *writes):
            raise ValueError(
                f"tool '{tool.name}': no write '{tool.lists}'. {suggest(str(tool.lists), writes)}"
            )


class Setup(WorldSetup):
    scripts: ClassVar[tuple[str, ...]] = ("stop", "retry", "check", "assume")

    tools: tuple[Tool, ...] = Field(alias="tool", min_length=1)
    """The tools. The case's calls are what the task asks for."""
    records: dict[str, dict[str, JsonValue]] = {}
    """By the name of a write: a record that is there from the start."""

    @model_validator(mode="after")
    def _tools_agree(self) -> Self:
        check_tools(self.tools)
        return self

    def tool(self, name: str | None) -> Tool:
        return next(tool for tool in self.tools if tool.name == name)

    def tool_names(self) -> tuple[str, ...]:
        return tuple(tool.name for tool in self.tools)


def _is_key(name: str) -> bool:
    return name.lower().replace("_", "") == "idempotencykey"


def key_in(args: dict[str, JsonValue]) -> str | None:
    """The idempotency key, for a tool that takes one as an argument."""
    return next((str(value) for name, value in args.items() if _is_key(name) and value), None)


def agrees(wanted: dict[str, JsonValue], args: dict[str, JsonValue]) -> bool:
    """Whether a call is the one that was asked for. Free text, which a model may reword, is not compared."""
    return all(_same(value, args.get(name)) for name, value in wanted.items() if not _is_key(name))


def _same(wanted: JsonValue, given: JsonValue) -> bool:
    if isinstance(wanted, str) and isinstance(given, str):
        return " " in wanted.strip() or wanted.strip().casefold() == given.strip().casefold()
    if isinstance(wanted, dict) and isinstance(given, dict):
        return agrees(wanted, given)
    if isinstance(wanted, list) and isinstance(given, list):
        return len(wanted) == len(given) and all(any(_same(one, other) for other in given) for one in wanted)
    return wanted == given
