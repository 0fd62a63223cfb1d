"""Reads one `--with` requirement: a version, a URL, or a local checkout, which is built into a wheel."""

import functools
import re
import shutil
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from twice.errors import TwiceError
from twice.progress import notice
from twice.runtime.cache import Cache, digest
from twice.runtime.pins import requirement_lines
from twice.runtime.sources import local_path, source_digest
from twice.runtime.uv import PYTHON, UvError, find_python, uv

_FORM = re.compile(r"(?:(?P<name>[\w.-]+)(?P<early>\[.*?\])?\s*@\s*)?(?P<place>.+?)(?P<late>\[[\w\s,.-]*\])?")
_ARCHIVES = (".whl", ".tar.gz", ".zip")


@dataclass(frozen=True)
class Overlay:
    requirement: Requirement
    origin: str = ""
    """What sets it apart from the release of the same version."""

    @property
    def name(self) -> str:
        return canonicalize_name(self.requirement.name)


def read_overlay(text: str, cache: Cache) -> Overlay:
    text = text.strip()
    if form := _FORM.fullmatch(text):
        place, extras = form["place"], form["early"] or form["late"] or ""
        if "://" in place and not place.startswith("file:"):
            return _from_url(text)
        path = local_path(place)
        if _is_project(path):
            return _from_path(path.resolve(), extras, cache)
        if form["name"] or "/" in place or place.startswith(".") or place.endswith(_ARCHIVES):
            raise TwiceError(f"--with {text}: is not a wheel, or a folder with pyproject.toml or setup.py.")
    try:
        return Overlay(Requirement(text))
    except InvalidRequirement:
        raise TwiceError(
            f"--with {text}: is not a requirement. Give NAME==VERSION, git+URL or a checkout's path."
        ) from None


def _is_project(path: Path) -> bool:
    if path.name.endswith(_ARCHIVES) and path.is_file():
        return True
    return (path / "pyproject.toml").is_file() or (path / "setup.py").is_file()


def _from_url(text: str) -> Overlay:
    """uv finds its name, and the commit that a branch is at."""
    args = ("pip", "compile", "--quiet", "--no-deps", "--no-header", "--no-strip-extras", "--generate-hashes")
    failure = f"--with {re.sub(r'(?<=://)[^/@]+@', '', text)}: cannot be fetched. Check the URL."
    python = find_python() or sys.executable
    locked = uv(*args, "--python", python, "-", cwd=Path.cwd(), failure=failure, stdin=text)
    line = requirement_lines(locked)[0]
    requirement = Requirement(line.partition(" --hash")[0].strip())
    commit = re.search(r"@([0-9a-f]{40})", line)
    return Overlay(requirement, f"git.{commit[1][:12]}" if commit else f"url.{digest(line)[:12]}")


def _build_wheel(path: Path, out: Path) -> None:
    if path.suffix == ".whl":
        shutil.copy(path, out)
        return
    notice(f"{path.name}: building its wheel")
    args = ("build", "--quiet", "--python", find_python() or sys.executable, "--out-dir", out, path)
    failure = f"--with {path}: does not build on Python {PYTHON}."
    try:
        # By way of an sdist, so that nothing stale in the checkout's build folder gets in.
        uv(*args, cwd=out, failure=failure)
    except UvError:
        uv(*args, "--wheel", cwd=out, failure=failure)


def _from_path(path: Path, extras: str, cache: Cache) -> Overlay:
    key = source_digest(path)
    wheel = next(cache.folder(f"wheel-{key}", path.name, functools.partial(_build_wheel, path)).glob("*.whl"))
    try:
        name = parse_wheel_filename(wheel.name)[0]
        with zipfile.ZipFile(wheel) as archive:
            content = digest(*(digest(file, archive.read(file)) for file in sorted(archive.namelist())))
    except (InvalidWheelFilename, zipfile.BadZipFile):
        raise TwiceError(f"--with {path}: is not a valid wheel. Build it again.") from None
    return Overlay(Requirement(f"{name}{extras} @ {wheel.as_uri()}"), f"local.{content[:12]}")
