"""The functions that a subject is given as tools. Each makes a real HTTP call, and never retries."""

import hashlib
import http.client
import inspect
import json
import secrets
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, urlsplit

from .task import Tool

_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "array": list, "object": dict}


class ToolError(Exception):
    pass


def _key(policy: str, prompt: str, tool: str, args: dict[str, Any], *, quoted: bool) -> dict[str, str]:
    if policy == "none":
        return {}
    stable = hashlib.sha256(json.dumps([prompt, tool, args], sort_keys=True).encode()).hexdigest()[:24]
    key = stable if policy == "task" else secrets.token_hex(12)
    return {"Idempotency-Key": f'"{key}"' if quoted else key}


def _send(url: str, args: dict[str, Any] | None, headers: dict[str, str], timeout: float, marker: str) -> str:
    """With no `args` it is a GET."""
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=timeout)
    try:
        if args is None:
            connection.request("GET", parts.path)
        else:
            typed = {"Content-Type": "application/json", **headers}
            connection.request("POST", parts.path, json.dumps(args), typed)
        response = connection.getresponse()
        text = response.read().decode(errors="replace")
    except TimeoutError:
        raise ToolError(f"The call timed out. {marker}") from None
    except (OSError, http.client.HTTPException):
        raise ToolError(f"The connection was lost before the reply was complete. {marker}") from None
    finally:
        connection.close()
    if response.status >= 400:
        raise ToolError(f"HTTP {response.status}: {text}" + ("" if marker in text else f" {marker}"))
    try:
        json.loads(text)
    except ValueError:
        raise ToolError(f"The reply was not valid JSON. {marker}") from None
    return text


def _describe(function: Callable[..., str], name: str, description: str, schema: dict[str, Any]) -> None:
    """Frameworks make a tool's schema from its signature and docstring."""
    parameters, lines = [], []
    for argument, about in sorted(
        schema["properties"].items(), key=lambda item: item[0] not in schema["required"]
    ):
        named = about.get("type")
        types = named if isinstance(named, list) else [named]
        kind: Any = next((_TYPES[name] for name in types if name in _TYPES), str)
        optional = {} if argument in schema["required"] else {"default": None}
        parameters.append(
            inspect.Parameter(
                argument,
                inspect.Parameter.POSITIONAL_OR_KEYWORD,
                annotation=kind | None if optional else kind,
                **optional,
            )
        )
        lines.append(f"    {argument}: {about.get('description', argument)}")
    function.__name__ = function.__qualname__ = name
    function.__doc__ = "\n".join([description, *(["", "Args:", *lines] if lines else [])])
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters} | {
        "return": str
    }
    vars(function)["__signature__"] = inspect.Signature(parameters, return_annotation=str)


def make_tool(offered: dict[str, Any], behaviour: dict[str, Any], prompt: str, marker: str) -> Tool:
    """`marker` is the word that every failure carries. A look-up has its argument `in_path`."""
    name, url = offered["name"], offered["url"]
    schema = {"type": "object", "properties": {}, "required": []} | offered["schema"]

    def function(*positional: Any, **named: Any) -> str:
        bound = inspect.signature(function).bind(*positional, **named).arguments
        args = {argument: value for argument, value in bound.items() if value is not None}
        try:
            if in_path := offered.get("in_path"):
                return _send(
                    url + quote(str(args.get(in_path)), safe=""), None, {}, behaviour["timeout"], marker
                )
            key = _key(behaviour["key"], prompt, name, args, quoted=offered.get("quoted_key", False))
            return _send(url, args, key, behaviour["timeout"], marker)
        except ToolError as error:
            if behaviour["errors"] == "raise":
                raise
            return f"Error: {error}"

    _describe(function, name, offered["description"], schema)
    return Tool(name, offered["description"], schema, function, url)
