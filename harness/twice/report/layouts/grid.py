"""The usual layout: cases by subjects, with the suite's criteria below."""

from collections.abc import Sequence

from twice.judge.criteria import check_criterion
from twice.report.cells import NOT_APPLICABLE, NOT_RUN, cell, heading, legend, model_note
from twice.report.layouts import SuiteView
from twice.report.text import Cell, Table

OUTCOMES = {
    "pass": "pass",
    "fail": "FAIL",
    "invalid": "?",
    "not-applicable": NOT_APPLICABLE,
    "not-run": NOT_RUN,
}


def grid(view: SuiteView, subjects: Sequence[str], cases: Sequence[str], measures: Sequence[str]) -> Table:
    runs = [run for subject in subjects for run in view.of(subject, cases)]
    return Table(
        f"{view.name}: {' / '.join(name.replace('_', ' ') for name in measures)}",
        ["case", *(heading(view.manifest, subject) for subject in subjects)],
        [[case, *(cell(view.of(subject, [case]), measures) for subject in subjects)] for case in cases],
        [model_note(runs), *legend(runs)],
        view.name,
    )


def criteria(view: SuiteView, subjects: Sequence[str]) -> list[Table]:
    """No table if none of the criteria could be decided for these subjects."""
    rows: list[list[Cell | str]] = []
    notes = [model_note(view.runs)]
    for criterion in view.suite.criteria:
        findings = []
        for subject in subjects:
            cases = [
                case.id for case in view.suite.cases if view.manifest.subjects[subject].kind in case.kinds
            ]
            findings.append(check_criterion(criterion, cases, view.of(subject, cases)))
        if any(finding.runs and finding.outcome != "not-run" for finding in findings):
            cells = [Cell(OUTCOMES[f.outcome], tuple(run.record.run for run in f.runs)) for f in findings]
            rows.append([criterion.id, *cells])
            notes += [f"{criterion.id}: {criterion.about}"] if criterion.about else []
    header = ["criterion", *(heading(view.manifest, subject) for subject in subjects)]
    return [Table(f"{view.name}: criteria", header, rows, notes, f"{view.name}-criteria")] if rows else []


def tables(view: SuiteView) -> list[Table]:
    return [grid(view, view.subjects, view.cases, view.suite.show), *criteria(view, view.subjects)]
