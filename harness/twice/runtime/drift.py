"""Departs from a subject's pins: lays requirements over them, or resolves everything anew."""

import re
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from twice.errors import TwiceError
from twice.progress import notice
from twice.runtime.base import Drift
from twice.runtime.cache import Cache
from twice.runtime.locks import resolve
from twice.runtime.overlay import Overlay, read_overlay
from twice.runtime.pins import Pins, pins_of, requirement_lines
from twice.runtime.releases import newest, pinned_versions
from twice.runtime.scratch import temporary_folder
from twice.runtime.uv import UvError
from twice.spec.files import read_text
from twice.spec.subject import Subject

_INCLUDE = re.compile(r"(?:-r|--requirement)[\s=]*(.+)")
_MOST_NAMED = 3


def _wanted(path: Path, seen: tuple[Path, ...] = ()) -> Iterator[Requirement]:
    """The requirements of a file and of those that it includes, without its constraints and options."""
    for line in requirement_lines(read_text(path)):
        if included := _INCLUDE.fullmatch(line):
            if (other := (path.parent / included[1]).resolve()) not in seen:
                yield from _wanted(other, (*seen, other))
        elif not line.startswith("-") or line.startswith(("-e", "--editable")):
            try:
                yield Requirement(line.partition(" --hash")[0].strip())
            except InvalidRequirement:
                raise TwiceError(f"{path}: '{line}' has no name. Write it as NAME @ URL.") from None


def _loosen(wanted: Requirement, package: str, overlays: dict[str, Overlay], drift: Drift) -> str:
    """Pins give way, except that the subject's own package moves only when asked, and back only by date."""
    name = canonicalize_name(wanted.name)
    pinned = [spec.version for spec in wanted.specifier if spec.operator in ("==", "===")]
    if name in overlays:
        wanted.specifier, wanted.url = SpecifierSet(), None
    elif pinned and (name != package or drift.as_of):
        wanted.specifier = SpecifierSet()
    elif pinned and drift.latest:
        wanted.specifier = SpecifierSet(f">={pinned[0].removesuffix('.*')}")
    return str(wanted)


def _drifted(subject: Subject, lock: str, pins: Pins, overlays: dict[str, Overlay], drift: Drift) -> Pins:
    sources = (subject.folder / f"{lock}.{kind}" for kind in ("in", "lock"))
    wanted = next((list(_wanted(path)) for path in sources if path.exists()), [])
    package = canonicalize_name(subject.framework.package or (wanted[0].name if wanted else ""))
    lines = [_loosen(requirement, package, overlays, drift) for requirement in wanted]
    laid = [str(overlay.requirement) for overlay in overlays.values()]
    when = f" as of {drift.as_of}" if drift.as_of else " at its latest" * drift.latest
    yours = ", ".join(overlays) if len(overlays) <= _MOST_NAMED else f"{len(overlays)} packages"
    label = f"{pins.label}{when}{' with your ' * bool(overlays)}{yours}"

    with temporary_folder() as folder:
        source, output, overrides = (folder / file for file in ("drift.in", "drift.txt", "overrides.txt"))
        source.write_text("\n".join([*lines, *laid]), encoding="utf-8")
        # uv keeps each version in its output file for as long as that version still fits.
        output.write_text("" if drift.anew else pins.text, encoding="utf-8")
        options = ["--no-annotate", "--output-file", output.name]
        options += [f"--upgrade-package={package}" for package in overlays]
        try:
            resolve(source, drift.as_of, *options, name=label)
        except UvError as conflict:
            if not overlays:
                raise
            overrides.write_text("\n".join(_forced(o, wanted) for o in overlays.values()), encoding="utf-8")
            try:
                resolve(source, drift.as_of, *options, "--overrides", overrides.name, name=label)
            except UvError:
                raise conflict from None
            notice(f"{label}: another package rules that version out. It is installed all the same.")
        text = output.read_text(encoding="utf-8")
    if drift.latest:
        _tell_held_back(label, text, {canonicalize_name(r.name) for r in wanted} - overlays.keys())
    origins = {name: overlay.origin for name, overlay in overlays.items() if overlay.origin}
    return Pins(label, text, subject.folder, origins)


def _tell_held_back(label: str, lock: str, names: Iterable[str]) -> None:
    taken = pinned_versions(lock)
    for name, version in newest(name for name in names if name in taken).items():
        if version > taken[name]:
            notice(
                f"{label}: took {name} {taken[name]}, since the other requirements rule out the newest. "
                f"To force it, add --with {name}=={version}"
            )


def _forced(overlay: Overlay, wanted: list[Requirement]) -> str:
    """An override replaces every mention of its package, so it must carry their extras."""
    forced = Requirement(str(overlay.requirement))
    forced.extras = forced.extras.union(
        *(r.extras for r in wanted if canonicalize_name(r.name) == overlay.name)
    )
    return str(forced)


class Resolver:
    """Gives the pins for a build. A drift is resolved once, so that all of a command's runs agree."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._lock = threading.Lock()
        self._overlays: dict[str, Overlay] = {}
        self._drifted: dict[tuple[Path, str, Drift], Pins] = {}

    def pins(self, subject: Subject, lock: str, drift: Drift) -> Pins:
        pins = pins_of(subject, lock, self._cache)
        if drift == Drift():
            return pins
        key = (subject.folder, lock, drift)
        with self._lock:
            if key not in self._drifted:
                self._drifted[key] = _drifted(subject, lock, pins, self._read(drift), drift)
            return self._drifted[key]

    def _read(self, drift: Drift) -> dict[str, Overlay]:
        overlays: dict[str, Overlay] = {}
        for text in drift.requirements:
            overlay = self._overlays[text] = self._overlays.get(text) or read_overlay(text, self._cache)
            if overlays.setdefault(overlay.name, overlay) != overlay:
                raise TwiceError(f"--with names {overlay.name} twice. Keep one, and make a run for each.")
        return overlays
