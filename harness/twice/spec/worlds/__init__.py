"""What a case may say about its world. Each module here is a world, with a model named `Setup`."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Any, ClassVar

from twice.spec.strict import Strict, suggest

SCRIPTS = ("once", "again", "repeat")
"""The scripts that every world has."""


class WorldSetup(Strict):
    """The `[case.setup]` table."""

    scripts: ClassVar[tuple[str, ...]] = ()
    """The world's own scripts."""

    def tool_names(self) -> tuple[str, ...] | None:
        """None if the subject brings its own tools."""
        return None

    def default_calls(self) -> list[dict[str, Any]]:
        """The calls of a case that lists none."""
        return []


@cache
def setup_model(world: str) -> type[WorldSetup]:
    known = [module.name for module in pkgutil.iter_modules(__path__)]
    if world not in known:
        raise ValueError(f"unknown world '{world}'. {suggest(world, known)}")
    model: type[WorldSetup] = import_module(f"{__name__}.{world}").Setup
    return model
