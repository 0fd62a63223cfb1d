"""The model APIs. Each is one module here that provides `base.Wire`, and is found by its `NAME`."""

from importlib import import_module
from pkgutil import iter_modules
from typing import cast

from twice.wire.base import Wire

_MODULES = [import_module(f"{__name__}.{found.name}") for found in iter_modules(__path__)]
WIRES = {module.NAME: cast(Wire, module) for module in _MODULES if hasattr(module, "NAME")}


def wire_for(path: str) -> Wire | None:
    """The API that a POST to this path (no run prefix, no query) belongs to."""
    return next((wire for wire in WIRES.values() if wire.serves(path)), None)
