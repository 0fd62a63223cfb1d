"""Which releases the index has. uv is asked, so that the answer comes from wherever it would install from."""

import re
import sys
from collections.abc import Iterable
from pathlib import Path

from packaging.version import Version

from twice.runtime.uv import PYTHON, uv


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
