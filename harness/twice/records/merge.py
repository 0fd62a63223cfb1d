"""Joining results that were made apart, such as on several machines."""

from collections.abc import Iterable, Mapping
from itertools import combinations
from pathlib import Path

from twice.errors import TwiceError
from twice.records.compare import difference
from twice.records.manifest import Manifest, SubjectEntry
from twice.records.model import RunRecord, split_run_id
from twice.records.read import Results
from twice.records.store import Store


def _each_once(values: Iterable[str | None]) -> str:
    return ", ".join(sorted({part for value in values if value for part in value.split(", ")}))


def _manifest(parts: list[Manifest]) -> Manifest:
    subjects: dict[str, SubjectEntry] = {}
    for label, entry in (item for part in parts for item in part.subjects.items()):
        earlier = subjects.get(label, entry)
        joined = {
            "environments": entry.environments | earlier.environments,
            "version": earlier.version or entry.version,
        }
        subjects[label] = earlier.model_copy(update=joined)
    suites = {name: entry for part in parts for name, entry in part.suites.items()}
    cases = [(name, case.id) for name, entry in suites.items() for case in entry.definition.cases]
    subject_order = {label: place for place, label in enumerate(subjects)}
    case_order = {case: place for place, case in enumerate(cases)}

    def place(run: str) -> tuple[int, int, int]:
        subject, suite, case, rep = split_run_id(run)
        return subject_order[subject], case_order[suite, case], rep

    return Manifest(
        twice=_each_once(part.twice for part in parts),
        commit=_each_once(part.commit for part in parts) or None,
        created=min(part.created for part in parts),
        platform=_each_once(part.platform for part in parts),
        settings=parts[0].settings,
        subjects=subjects,
        suites=suites,
        runs=tuple(sorted({run for part in parts for run in part.runs}, key=place)),
    )


def _outcome(record: RunRecord) -> object:
    counts = [
        len(record.events("request", "model")),
        len(record.events("request")),
        len(record.events("commit")),
    ]
    return counts, record.ending, record.answer


def _records(parts: Mapping[Path, Results]) -> dict[str, RunRecord]:
    """A run that is in several parts is kept once, and a sound one is kept before a spoiled one."""
    kept: dict[str, RunRecord] = {}
    for folder, results in parts.items():
        for record in results.records:
            earlier = kept.setdefault(record.run, record)
            if earlier.spoiled:
                kept[record.run] = record
            elif not record.spoiled and _outcome(earlier) != _outcome(record):
                raise TwiceError(
                    f"{folder}: run {record.run} differs in another folder. See how with `twice diff`."
                )
    return kept


def merge(parts: Mapping[Path, Results], out: Path) -> None:
    for (a, ours), (b, theirs) in combinations(parts.items(), 2):
        if conflict := difference(ours.manifest, theirs.manifest):
            raise TwiceError(
                f"{a} and {b} cannot be merged: {conflict}. Run one of them again like the other."
            )
    manifest, records = _manifest([results.manifest for results in parts.values()]), _records(parts)
    with Store(out, manifest) as store:
        for run in manifest.runs:
            if run in records and run not in store.done:
                store.add([records[run]])
