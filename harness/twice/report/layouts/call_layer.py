"""Two tables in different units: frameworks as callers, and call layers with their criteria."""

from collections.abc import Sequence

from twice.judge.criteria import check_criterion
from twice.judge.verdict import Judged
from twice.report.cells import NOT_APPLICABLE, NOT_RUN, cell, heading, legend, model_note, spread
from twice.report.layouts import SuiteView
from twice.report.layouts.grid import OUTCOMES
from twice.report.text import Cell, Table

LEDGER = ("service_runs", "charges", "payouts")
_LETTERS = {"keys": "k", "framework_repeats": "f", "restart_repeats": "r", "model_repeats": "m"}
_TOLD = {"success": "ok", "error": "err", "pending": "wait", "nothing": "none"}
_FRAMEWORK_KEY = (
    "After the ledger: kN distinct keys; repeats of the call by the framework (fN), by a restart (rN) "
    "or by the model (mN).",
    "Last, what the model was last told of the call: ok a success, err an error, "
    "wait that it is in progress, none nothing.",
)


def _cell(runs: Sequence[Judged], letters: Sequence[str]) -> Cell:
    plain, measured = cell(runs, LEDGER), [run for run in runs if run.measured]
    if not measured:
        return plain
    ledger = "/".join(spread(run.measures.get(name) for run in measured) for name in LEDGER)
    marks = plain.text.removeprefix(ledger).strip()
    counts = {name: spread(run.measures.get(name, 0) for run in measured) for name in letters}
    words = [f"{_LETTERS[name]}{count}" for name, count in counts.items() if count != "0"]
    told = spread(_TOLD[str(run.measures["told"])] for run in measured if "told" in run.measures)
    return Cell(" ".join(filter(None, [ledger, *words, told, marks])), plain.runs)


def _cases(view: SuiteView, subjects: Sequence[str]) -> list[str]:
    planned = {case for subject, case in view.planned if subject in subjects}
    return [case for case in view.cases if case in planned]


def _is_for(view: SuiteView, subject: str) -> list[str]:
    return [case.id for case in view.suite.cases if view.manifest.subjects[subject].kind in case.kinds]


def _frameworks(view: SuiteView, subjects: Sequence[str]) -> Table:
    cases = _cases(view, subjects)
    runs = [run for subject in subjects for run in view.of(subject, cases)]
    return Table(
        f"{view.name}, frameworks as callers: service runs / charges / payouts",
        ["case", *(heading(view.manifest, subject) for subject in subjects)],
        [
            [case, *(_cell(view.of(subject, [case]), list(_LETTERS)) for subject in subjects)]
            for case in cases
        ],
        [model_note(runs), *_FRAMEWORK_KEY, *legend(runs)],
        view.name,
    )


def _criteria(view: SuiteView, subjects: Sequence[str]) -> tuple[list[list[Cell | str]], list[str]]:
    rows: list[list[Cell | str]] = []
    notes = []
    for criterion in view.suite.criteria:
        findings = [
            check_criterion(criterion, _is_for(view, s), view.of(s, _is_for(view, s))) for s in subjects
        ]
        cells = [Cell(OUTCOMES[f.outcome], tuple(run.record.run for run in f.runs)) for f in findings]
        if any(found.text not in (NOT_RUN, NOT_APPLICABLE) or found.runs for found in cells):
            rows.append([criterion.id, *cells])
            notes += [f"{criterion.id}: {criterion.about}"] if criterion.about else []
    return rows, notes


def _layers(view: SuiteView, subjects: Sequence[str]) -> Table:
    cases = _cases(view, subjects)
    runs = [run for subject in subjects for run in view.of(subject, cases)]

    def ledger(subject: str, case: str) -> Cell:
        return (
            _cell(view.of(subject, [case]), ["keys"])
            if case in _is_for(view, subject)
            else Cell(NOT_APPLICABLE)
        )

    rows: list[list[Cell | str]] = [
        [case, *(ledger(subject, case) for subject in subjects)] for case in cases
    ]
    criteria, about_criteria = _criteria(view, subjects)
    notes = ["No model takes part. kN: distinct keys. The criteria follow the cases.", *legend(runs)]
    unbilled = {run.record.subject: run.record.state.get("does_not_bill") for run in runs if run.measured}
    notes += [f"- {subject}, charges and payouts: {why}." for subject, why in unbilled.items() if why]
    if any(case not in _is_for(view, subject) for subject in subjects for case in cases):
        notes.append(
            f"{NOT_APPLICABLE} for a client: that case or criterion asks what a server does with a key."
        )
    entries = {subject: view.manifest.subjects[subject] for subject in subjects}
    notes += [f"{s} ({entry.kind}): {entry.about}." for s, entry in entries.items() if entry.about]
    return Table(
        f"{view.name}, call layers: service runs / charges / payouts",
        ["case or criterion", *(heading(view.manifest, subject) for subject in subjects)],
        rows + criteria,
        notes + about_criteria,
        f"{view.name}-layers",
    )


def tables(view: SuiteView) -> list[Table]:
    kinds = {subject: view.manifest.subjects[subject].kind for subject in view.subjects}
    frameworks = [subject for subject, kind in kinds.items() if kind == "framework"]
    layers = sorted((subject for subject in kinds if subject not in frameworks), key=kinds.__getitem__)
    return [
        *([_frameworks(view, frameworks)] if frameworks else []),
        *([_layers(view, layers)] if layers else []),
    ]
