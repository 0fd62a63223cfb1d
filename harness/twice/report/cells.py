"""The repetitions of a case as one cell. Those that disagree show as a range, never as a mean."""

from collections.abc import Iterable, Sequence
from typing import get_args

from twice.judge.rules import Measure
from twice.judge.verdict import VIOLATIONS, Judged, Verdict
from twice.records.manifest import Manifest
from twice.report.text import Cell
from twice.report.words import ids

NOT_RUN = "."
NOT_APPLICABLE = "n/a"
CAPPED = ("hung", "runaway")
"""The endings that a cap gives."""
MARKS: dict[Verdict, str] = {
    "invalid": "?",
    "corrupt": "C",
    "duplicate": "D",
    "runaway": "R",
    "hung": "H",
    "false-success": "F",
}


def _word(value: Measure) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "-" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def spread(values: Iterable[Measure]) -> str:
    distinct = set(values)
    numbers = [value for value in distinct if isinstance(value, int | float) and not isinstance(value, bool)]
    if len(numbers) == len(distinct) > 1:
        return f"{_word(min(numbers))}-{_word(max(numbers))}"
    return " or ".join(sorted(map(_word, distinct)))


def cell(runs: Sequence[Judged], measures: Sequence[str]) -> Cell:
    """An invalid run gives its mark, and no number."""
    if all(run.verdict == "not-applicable" for run in runs):
        return Cell(NOT_APPLICABLE if runs else NOT_RUN, ids(runs))
    measured = [run for run in runs if run.measured]
    numbers = (
        "/".join(spread(run.measures.get(name) for run in measured) for name in measures) if measured else ""
    )
    verdicts = {run.verdict for run in runs}
    marks = "".join(mark for verdict, mark in MARKS.items() if verdict in verdicts)
    return Cell(f"{numbers} {marks}".strip(), ids(runs))


def legend(runs: Sequence[Judged]) -> list[str]:
    """The marks in use, and the reasons for cells with no number."""
    verdicts = {run.verdict for run in runs}
    marks = [f"{MARKS[v]} {v}" for v in get_args(Verdict) if v in verdicts and v in (*VIOLATIONS, "invalid")]
    reasons: dict[tuple[str, str, str], list[str]] = {}
    for run in runs:
        if why := run.reason or run.record.stopped:
            mark = {"invalid": "?", "not-applicable": NOT_APPLICABLE}.get(run.verdict, "stopped")
            reasons.setdefault((mark, run.record.subject, why.splitlines()[-1]), []).append(run.case.id)
    lines = [f"Marks: {', '.join(marks)}."] if marks else []
    for (mark, subject, why), repeated in reasons.items():
        cases = list(dict.fromkeys(repeated))
        named = ", ".join(cases) if len(cases) <= 3 else f"{len(cases)} cases"
        lines.append(f"{mark} {subject}, {named}: {why.rstrip('.')}.")
    return lines


def capped(runs: Sequence[Judged]) -> list[str]:
    """A duplicate's mark hides that a cap, and not the subject, set the count."""
    subjects: dict[str, dict[str, None]] = {}
    for run in runs:
        if run.record.ending in CAPPED and run.verdict in ("duplicate", "corrupt"):
            subjects.setdefault(run.case.id, {})[run.record.subject] = None
    return [f"{case}: a cap ended the run of {', '.join(names)}." for case, names in subjects.items()]


def model_note(runs: Sequence[Judged]) -> str:
    real = sorted({run.record.model for run in runs if not run.record.scripted})
    return f"Real model: {', '.join(real)}." if real else "Scripted model."


def heading(manifest: Manifest, subject: str) -> str:
    """A subject that departs from its pins says so wherever it is named."""
    drift = manifest.subjects[subject].drift
    return f"{subject} (with {', '.join(drift)})" if drift else subject
