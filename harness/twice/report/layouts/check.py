"""The layout of `twice check`: a row for each case, with whether it passes."""

from collections import Counter

from twice.explain.words import quoted
from twice.judge.gate import outcome
from twice.judge.verdict import Judged
from twice.report.cells import model_note
from twice.report.layouts import SuiteView
from twice.report.text import Cell, Table

_RESULTS = {"pass": "pass", "fail": "FAIL", "inconclusive": "inconclusive", "skipped": "skipped"}
_COUNTS = ("model_requests", "tool_requests", "commits")
_OWN_WORDS = "To report a failure, exit with another status, or give its words as `failure` in twice.toml."


def _writes(names: list[str]) -> str:
    counts = Counter(names).items()
    return ", ".join(name if count == 1 else f"{name} {count} times" for name, count in counts) or "nothing"


def what_happened(run: Judged) -> str:
    """A sentence on the run's commits and its ending."""
    record = run.record
    ended = {
        "answered": "exited 0",
        "hung": "was still waiting at the cap",
        "runaway": f"sent more than {run.case.request_cap} requests",
    }
    ending = ended.get(record.ending or "", "exited with an error")
    if run.verdict == "false-success":
        last = (record.answer or "").strip().rpartition("\n")[2]
        ending += f", which claims success, having printed {quoted(last)}"
    return f"It committed {_writes(run.rules.made())}, and {ending}."


def _table(view: SuiteView, subject: str) -> Table:
    runs = view.of(subject, view.cases)
    rows: list[list[Cell | str]] = []
    notes = [f"Wanted: {_writes(run.rules.wanted())}." for run in runs[:1] if run.measured]
    for run in runs:
        found = outcome(view.suite, run)
        numbers = [str(run.measures[name]) for name in _COUNTS] + [f"{run.record.elapsed_s or 0:.1f}"]
        result = Cell(_RESULTS[found.result], (run.record.run,))
        rows.append([run.case.id, *(numbers if run.measured else ["-"] * 4), run.verdict, result])
        if found.result == "fail":
            notes.append(f"{run.case.id}: {found.why}. {run.case.about} {what_happened(run)}")
        elif found.why:
            notes.append(f"{run.case.id}: {found.why.splitlines()[-1].rstrip('.')}.")
    if any(run.verdict == "false-success" for run in runs):
        notes.append(_OWN_WORDS)
    notes.append(f"{model_note(runs)} {view.manifest.settings.clock.capitalize()} clock.")
    header = ["case", *(name.replace("_", " ") for name in _COUNTS), "seconds", "verdict", "result"]
    return Table(f"{view.name}: {subject}", header, rows, notes, view.name)


def tables(view: SuiteView) -> list[Table]:
    return [_table(view, subject) for subject in view.subjects]
