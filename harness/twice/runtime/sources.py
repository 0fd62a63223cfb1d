"""The files of a folder that are its source: not what tools keep beside it."""

import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from twice.runtime.cache import digest

_MADE_BY_TOOLS = ("__pycache__", "node_modules", ".egg-info")
_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG")


def source_files(folder: Path, skip: tuple[str, ...] = (), _above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """In a fixed order, through links, without hidden folders, venvs, caches or top-level names in `skip`."""
    above = (*_above, folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.name in skip:
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not (
            path.name.startswith(".")
            or path.name.endswith(_MADE_BY_TOOLS)
            or any(os.path.exists(path / mark) for mark in _MARKS)
            or path.resolve() in above
        ):
            yield from source_files(path, (), above)


def source_digest(project: Path) -> str:
    """Of a project's folder or archive, without what building it leaves there."""
    files = [project] if project.is_file() else source_files(project, skip=("build", "dist", "runs"))
    return digest(*(digest(str(file.relative_to(project.parent)), file.read_bytes()) for file in files))


def local_path(place: str) -> Path:
    """A requirement gives a place as a path or as a file URL."""
    if place.startswith("file:"):
        return Path(url2pathname(urlsplit(place).path))
    return Path(os.path.expanduser(place))
