"""Whether a run passes `twice check`: by its verdict, and by the budgets that are stored as criteria."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from twice.errors import Exit
from twice.judge.criteria import check
from twice.judge.verdict import VIOLATIONS, Judged
from twice.spec.criterion import Criterion
from twice.spec.suite import Suite


@dataclass(frozen=True)
class Outcome:
    result: Literal["pass", "fail", "inconclusive", "skipped"]
    why: str = ""


def _breach(criterion: Criterion, run: Judged) -> str:
    value = run.measures[criterion.measure]
    if criterion.at_most is None:
        return f"{value}, where the budget asks for {' or '.join(map(str, criterion.one_of or ()))}"
    unit = "s" if criterion.measure == "elapsed_s" else criterion.measure
    return f"{value:g} {unit}, over the budget of {criterion.at_most:g}"


def outcome(suite: Suite, run: Judged) -> Outcome:
    if not run.measured:
        return Outcome("inconclusive" if run.verdict == "invalid" else "skipped", run.reason or "")
    budgets = [one for one in suite.criteria if not one.cases or run.case.id in one.cases]
    breaches = [_breach(one, run) for one in budgets if check(one, [run]).outcome == "fail"]
    if run.verdict in VIOLATIONS and all(one.measure != "verdict" for one in budgets):
        breaches.insert(0, run.verdict)
    return Outcome("fail", "; ".join(breaches)) if breaches else Outcome("pass")


def exit_code(outcomes: Iterable[Outcome]) -> Exit:
    """A case that does not apply proves nothing, and takes nothing from the others."""
    results = {one.result for one in outcomes}
    return Exit.FOUND if "fail" in results else Exit.INCONCLUSIVE if "inconclusive" in results else Exit.FINE
