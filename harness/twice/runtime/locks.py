"""Hashed locks, and the releases that the index has. uv is asked, since it is uv that installs them."""

import datetime
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from packaging.version import Version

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


def pinned_versions(lock: str) -> dict[str, Version]:
    """Of a lock that uv wrote. Where it has several versions of a package, the highest."""
    pairs = re.findall(r"(?m)^([\w.-]+)(?:\[.*?\])?==([^\s;]+)", lock)
    return dict(sorted((name, Version(version)) for name, version in pairs))


def newest(requirements: Iterable[str]) -> dict[str, Version]:
    """The newest release that fits each, whatever it depends on, and even if it needs a later Python."""
    text = "\n".join(requirements)
    args = ("pip", "compile", "--quiet", "--no-deps", "--universal", "--python", sys.executable)
    failure = f"{', '.join(text.splitlines())}: no release is found. Check the way to the index."
    return pinned_versions(
        uv(*args, "--python-version", PYTHON, "-", cwd=Path.cwd(), failure=failure, stdin=text)
    )


def releases(package: str, first: Version, last: Version) -> list[Version]:
    """From `first` to `last` with both, without those between that are yanked or pre-releases."""
    low, high = sorted((first, last))
    found = [high]
    while found[-1] > low:
        # `<` alone would pass over the release that a post-release belongs to.
        found.append(max(newest([f"{package}<={high},{','.join(f'!={v}' for v in found)}"])[package], low))
    return sorted(found, reverse=first > last)
