"""Resolves `NAME.in` into the text of a hashed `NAME.lock`."""

import datetime
import sys
from pathlib import Path

from twice.runtime.uv import PYTHON, UvError, uv


def resolve(source: Path, as_of: datetime.date | None, *options: str | Path, name: str = "") -> str:
    """The lock holds no release later than `as_of`, and names no index. An old lock has no say in it.

    It is for every platform if the requirements allow that, and else for this one.
    `options` go to `uv pip compile`, and `name` stands for the source in an error.
    """
    args: list[str | Path] = ["pip", "compile", "--quiet", "--generate-hashes", "--no-header"]
    args += ["--python", sys.executable, "--python-version", PYTHON, *options]
    if as_of:
        # A bare date would be read in the local time zone.
        args += ["--exclude-newer", f"{as_of}T23:59:59Z"]
    failure = f"{name or source}: does not resolve. Check the requirements, and the way to the index."
    try:
        return uv(*args, "--universal", "--", source.name, cwd=source.parent, failure=failure)
    except UvError:
        return uv(*args, "--", source.name, cwd=source.parent, failure=failure)
