"""The model APIs. Each is one module here that provides `base.Wire`, and is found by its `NAME`."""

from collections.abc import Collection
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, cast

from twice.wire.base import Wire

_MODULES = [import_module(f"{__name__}.{found.name}") for found in iter_modules(__path__)]
WIRES = {module.NAME: cast(Wire, module) for module in _MODULES if hasattr(module, "NAME")}


def wire_for(path: str) -> Wire | None:
    """The API that a POST to this path (no run prefix, no query) belongs to."""
    return next((wire for wire in WIRES.values() if wire.serves(path)), None)


def aside(method: str, path: str, headers: Collection[str], body: Any) -> dict[str, Any] | None:
    """APIs share some of these paths, so a header tells them apart. With none, it is the commonest."""
    wires = [*(wire for wire in WIRES.values() if wire.HEADER in headers), WIRES["chat"], *WIRES.values()]
    return next(filter(None, (wire.aside(method, path, body) for wire in wires)), None)
