"""What goes into a bag."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path, PurePosixPath

from twice import __version__
from twice.archive.bag import INDEX, RESULTS, files_in
from twice.archive.citation import ArchiveSettings, Citation
from twice.archive.dictionary import dictionary
from twice.archive.index import BagIndex, deriving_code, records_sha256
from twice.archive.leaks import LeakScreen
from twice.archive.readme import RECORDS_LICENCE, readme
from twice.archive.schema import line_schema, manifest_schema
from twice.archive.sources import IN_MANIFEST, SAME, NamedSource, sources
from twice.errors import TwiceError
from twice.records.read import MANIFEST, StoredResults, planned_files, read_manifest, read_results
from twice.report.summary import derived_files
from twice.report.words import counted, some


@dataclass(frozen=True)
class Packed:
    files: dict[str, bytes]
    """The payload."""
    citation: Citation
    notices: list[str]


def results_folders(top: Path) -> dict[str, Path]:
    """A folder and all the results below it, by their places in the payload."""
    folders = sorted(path.parent for path in top.rglob(MANIFEST))
    found = {str(PurePosixPath(RESULTS, *path.relative_to(top).parts)): path for path in folders}
    for place, folder in found.items():
        if not place.isprintable() or place != place.strip() or {"\\", "%"} & set(place):
            raise TwiceError(f"{str(folder)!a}: this name cannot be in a bag. Rename the folder.")
    return found


def stored_files(folder: Path) -> dict[str, bytes]:
    names = [MANIFEST, *planned_files(read_manifest(folder))]
    return {name: (folder / name).read_bytes() for name in names if (folder / name).exists()}


def _read(folder: Path, screen: LeakScreen) -> tuple[StoredResults, dict[str, bytes]]:
    stored, results = stored_files(folder), read_results(folder)
    if stored != stored_files(folder):
        raise TwiceError(f"{folder}: is still being written. Wait for `twice run` to end.")
    for name, data in stored.items():
        (screen.manifest if name == MANIFEST else screen.records)(folder / name, data)
    return results, stored


def _json(value: object) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False) + "\n"


def _about(citation: Citation, index: BagIndex) -> dict[str, str]:
    return {
        INDEX: _json(index.model_dump()),
        "CITATION.cff": citation.cff(),
        "zenodo.json": _json(citation.zenodo()),
        "LICENSE": RECORDS_LICENCE + (distribution("twice").read_text("licenses/LICENSE") or ""),
        "DICTIONARY.md": dictionary(suites=True),
        "schema/manifest.schema.json": _json(manifest_schema()),
        "schema/run.schema.json": _json(line_schema()),
    }


def _caveats(folder: Path, results: StoredResults, named: list[NamedSource]) -> Iterator[str]:
    if results.lack:
        yield f"{folder}: {results.lack}"
    for state in dict.fromkeys(source.state for source in named if source.state not in (SAME, IN_MANIFEST)):
        yield f"{folder}: {some(source.what for source in named if source.state == state)}: {state}."


def pack(top: Path, settings: ArchiveSettings) -> Packed:
    screen, notices = LeakScreen(), list[str]()
    records: dict[str, bytes] = {}
    texts: dict[str, str] = {}
    parts: dict[str, tuple[StoredResults, list[NamedSource]]] = {}
    for place, folder in (results_folders(top) or {RESULTS: top}).items():
        results, stored = _read(folder, screen)
        parts[place] = results, sources(results.manifest)
        records |= {f"{place}/{name}": data for name, data in stored.items()}
        texts |= {f"{place}/{name}": text for name, text in derived_files(results).items()}
        notices += _caveats(folder, *parts[place])

    files = dict(records)
    for name, path in sorted({file for _, named in parts.values() for one in named for file in one.files}):
        files[name] = path.read_bytes()
        screen.source(path, files[name])

    citation = Citation(settings, [results for results, _ in parts.values()], records_sha256(records))
    index = BagIndex(
        twice=__version__,
        derived_by=deriving_code(),
        records_sha256=citation.records_sha256,
    )
    texts |= _about(citation, index) | {"README.md": readme(citation, parts)}
    files |= {name: text.encode() for name, text in texts.items()}
    if others := sorted(name for name in files_in(top) if f"{RESULTS}/{name}" not in files):
        notices.append(f"{top}: left out {counted(len(others), 'other file')}: {some(others)}.")
    return Packed(files, citation, notices)
