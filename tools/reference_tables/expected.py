"""A suite's `expected.csv`: a row for each outcome that the reference run has for a cell."""

import csv
from collections.abc import Iterable, Sequence

from twice.judge.baseline import EXPECTED
from twice.judge.diff import outcome
from twice.judge.verdict import Judged
from twice.records.manifest import Manifest
from twice.report.text import Table, spreadsheet

_CELL = ("subject", "model", "case")


def pinnable(manifest: Manifest, runs: Iterable[Judged]) -> list[Judged]:
    """The runs that anyone can repeat: a scripted model, the cases' own prompts, and the pins."""
    return [
        run
        for run in runs
        if run.record.scripted
        and not (manifest.settings.instructions or manifest.subjects[run.record.subject].drift)
        and not run.record.spoiled
    ]


def _row(run: Judged) -> dict[str, str]:
    values = {"subject": run.record.subject, "model": run.record.model, "case": run.case.id, **outcome(run)}
    return {name: spreadsheet(str(value)) for name, value in values.items() if value is not None}


def _told(row: dict[str, str], names: Iterable[str]) -> str:
    return ", ".join(f"{name} {row.get(name, '-')}" for name in names)


def departures(suite: str, expected: str, runs: Sequence[Judged]) -> Table:
    """A row for each run whose outcome is not among those of its cell, whether better or worse."""
    pinned: dict[tuple[str | None, ...], list[dict[str, str]]] = {}
    for line in csv.DictReader(expected.splitlines()):
        pinned.setdefault(tuple(map(line.get, _CELL)), []).append({k: v for k, v in line.items() if v})
    rows = []
    for run in runs:
        row = _row(run)
        known = pinned.get(tuple(map(row.get, _CELL)), [])
        if row not in known:
            every = dict.fromkeys(name for one in (*known, row) for name in one if name not in _CELL)
            names = [name for name in every if not known or any(o.get(name) != row.get(name) for o in known)]
            wanted = " or ".join(_told(one, names) for one in known) or "nothing: the cell is not pinned"
            rows.append([run.record.run, wanted, _told(row, names)])
    return Table(f"{suite}: runs that depart from {EXPECTED}", ["run", "expected", "measured"], rows)
