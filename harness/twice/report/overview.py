"""Tables across suites: the headline, defaults beside hardened settings, and the reports from the field."""

from collections.abc import Sequence
from dataclasses import dataclass

from twice.judge.criteria import check
from twice.judge.diff import WORDS, compare
from twice.judge.reports import reproductions
from twice.judge.verdict import VIOLATIONS, Judged
from twice.records.manifest import Manifest
from twice.records.read import Results
from twice.report.cells import cell, heading, model_note, spread
from twice.report.columns import Column, by_framework
from twice.report.findings import lasts, requests
from twice.report.groups import Group
from twice.report.layouts import SuiteView, suite_views
from twice.report.text import Cell, Table
from twice.report.words import ids, seconds

HARDENED = "hardened"
WORTH_TIMING = 10


@dataclass(frozen=True)
class Link(Cell):
    """A cell that leads outside the results."""

    url: str = ""


def _commits(runs: Sequence[Judged]) -> str:
    twice = any(run.verdict == "duplicate" for run in runs)
    return spread(run.measures["commits"] for run in runs) + ", duplicate" * twice


def _verdicts(runs: Sequence[Judged]) -> str:
    return spread(run.verdict for run in runs)


def headline(group: Group) -> list[Table]:
    columns = [
        Column("requests sent into a 429", "double-exec", "429", requests),
        Column("charges, if the model fails after one", "double-exec", "after-tool-500", _commits),
        Column("wait for a silent model", "double-exec", "silence", lasts),
        Column("stream cut in the answer", "double-exec", "stream-cut", _verdicts),
        Column("stream cut in a call's arguments", "cutoff", "stream-args-cut", _verdicts),
    ]
    meanings = {
        "hung": f"still waiting after {group.manifest.settings.cap_s:,.0f} s",
        "false-success": "returned as if done",
        "corrupt": "the tool ran with part of its arguments",
        "gave-up": "raised, or said that it failed",
    }
    shown = " ".join(c.cell(group, subject).text for c in columns for subject in group.frameworks)
    key = " ".join(f"{word}: {meaning}." for word, meaning in meanings.items() if word in shown)
    return by_framework(group, "headline", "At a glance", columns, [key] if key else [])


def _counts(view: SuiteView) -> list[str]:
    return [name for name in view.suite.show if name not in (*WORDS, "elapsed_s")]


def _in_full(view: SuiteView, runs: Sequence[Judged]) -> Cell:
    measured = [run for run in runs if run.measured]
    if not measured:
        return cell(runs, [])
    counts = "/".join(spread(run.measures.get(name) for run in measured) for name in _counts(view))
    times = [run.record.elapsed_s or 0 for run in measured]
    time = f", {seconds(times)} s" if max(times) >= WORTH_TIMING else ""
    return Cell(f"{counts} {_verdicts(runs)}{time}".strip(), ids(runs))


def _notable(view: SuiteView, case: str, runs: Sequence[Judged]) -> bool:
    criteria = [one for one in view.suite.criteria if not one.cases or case in one.cases]
    broken = any(check(one, runs).outcome == "fail" for one in criteria)
    return broken or any(run.verdict in VIOLATIONS for run in runs)


def _hardened(manifest: Manifest, views: Sequence[SuiteView], subjects: tuple[str, str]) -> Table:
    rows: list[list[Cell | str]] = []
    units: dict[str, dict[str, None]] = {}
    shown: list[Judged] = []
    cap = manifest.settings.cap_s
    for view in views:
        for case in view.cases:
            a, b = (view.of(subject, [case]) for subject in subjects)
            shown += a + b
            found = compare((subjects[0], view.name, case), a, b, (cap, cap))
            slow = found.time_differs and abs(found.time_gap or 0) >= WORTH_TIMING
            if found.compared and (found.status != "same" or slow or _notable(view, case, a + b)):
                rows.append([view.name, case, _in_full(view, a), _in_full(view, b)])
                units.setdefault(" / ".join(_counts(view)).replace("_", " "), {})[view.name] = None
    key = "; ".join(f"{unit} in {', '.join(suites)}" for unit, suites in units.items() if unit)
    notes = [
        "Only the cases where the two differ, or where either has a violation or fails a criterion.",
        f"Counts are {key}. {model_note(shown)}" if key else model_note(shown),
    ]
    header = ["suite", "case", *(heading(manifest, subject) for subject in subjects)]
    return Table(f"{subjects[0]}: default and hardened", header, rows, notes, f"{HARDENED} {subjects[0]}")


def hardened_tables(manifest: Manifest, runs: Sequence[Judged]) -> list[Table]:
    views = suite_views(manifest, runs)
    return [
        _hardened(manifest, views, (entry.framework, name))
        for name, entry in manifest.subjects.items()
        if entry.profile == HARDENED and entry.framework in manifest.subjects
    ]


def field_reports(results: Results) -> list[Table]:
    found = reproductions(results)
    if all(one.outcome == "not-run" for one in found):
        return []
    rows: list[list[Cell | str]] = []
    for one in found:
        report, runs = one.report, ids(one.runs)
        values = [run.measures.get(report.measure) for run in one.runs if run.measured]
        times = [value for value in values if isinstance(value, float)]
        value = seconds(times) if times and len(times) == len(values) else spread(values)
        measured = Cell(f"{report.measure.replace('_', ' ')}: {value}" if values else "", runs)
        link = Link(report.link.removeprefix("https://").removeprefix("github.com/"), url=report.link)
        rows.append([link, report.about, report.subject, one.case, measured, one.outcome.replace("-", " ")])
    decided = [one.outcome for one in found if one.outcome in ("reproduced", "not-reproduced")]
    note = f"{decided.count('reproduced')} of the {len(decided)} reports that were tried are reproduced."
    header = ["report", "what went wrong", "subject", "case", "measured", "result"]
    return [Table("Reports from the field", header, rows, [f"{note} Scripted model."], "field-reports")]
