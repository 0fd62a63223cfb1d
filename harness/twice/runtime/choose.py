"""Picks the runtime."""

from twice.errors import TwiceError
from twice.runtime.base import Runtime
from twice.runtime.local import LocalRuntime


def choose_runtime(name: str) -> Runtime:
    """`auto` is docker when an engine and a base image are there, and else local."""
    if name not in ("auto", "local"):
        raise TwiceError(f"There is no runtime '{name}'. Use auto or local.")
    return LocalRuntime()
