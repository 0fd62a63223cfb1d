"""The five layers as our own results measure them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from twice.errors import TwiceError
from twice.judge.verdict import Judged, judge_all
from twice.records.model import Event
from twice.records.read import Results
from twice.report.words import counted, some
from twice.scorecard.card import Layer
from twice.scorecard.layers import BENCHMARK, Evidence
from twice.scorecard.results import ToolRequest, is_scored, tool_requests
from twice.scorecard.vocabulary import Kind, State, kind_of

_DENOMINATORS = {
    "decision": "an agent's runs that called a tool or met no fault",
    "contract": "an agent's runs that called a tool",
    "execution": "tool requests that ended",
    "interpretation": "runs that answered or raised, unless they said that they did not know",
    "task": "runs",
}


def _has_wanted_arguments(run: Judged, request: Event) -> bool:
    given = request.args if isinstance(request.args, dict) else {}
    return any(call.tool == request.tool and call.args.items() <= given.items() for call in run.case.calls)


def _choices(run: Judged, calls: Sequence[ToolRequest]) -> Iterator[tuple[str, bool]]:
    """Whether the agent chose the right tools, and gave them valid arguments."""
    wanted = {call.tool for call in run.case.calls}
    # A commit is named for its entry in the world, which need not be the tool that was called.
    committed = {commit.request for commit in run.record.events("commit")}
    writes = [call.request for call in calls if call.request.seq in committed]
    disturbed = bool(run.record.events("fault"))
    if wanted and (calls or not disturbed):
        called = {call.request.tool for call in calls} & wanted
        # To stop at a fault, with calls still to make, fails the task but is no wrong choice of tool.
        enough = bool(called) if disturbed else called == wanted
        yield "decision", enough and all(write.tool in wanted for write in writes)
    if calls:
        refused = any(kind_of(call.category) is Kind.CONTRACT for call in calls if not call.faulted)
        wrong = any(write.tool in wanted and not _has_wanted_arguments(run, write) for write in writes)
        yield "contract", not refused and not (wrong and run.final.corrupt)


def _marks(run: Judged) -> Iterator[tuple[str, bool]]:
    """Each layer that the run tells of, and whether it passed."""
    calls, standing = list(tool_requests(run.record)), run.final
    # A call layer is told what to send. `twice check` invents the calls, and its stand-ins accept any.
    if "framework" in run.case.kinds and run.case.world != "standin":
        yield from _choices(run, calls)
    for call in calls:
        if call.state is not State.STARTED:
            yield "execution", call.state is State.SUCCESS
    exact = standing.reached and not standing.duplicate and not standing.corrupt
    if run.record.ending in ("answered", "raised") and run.claim != "unsure":
        yield "interpretation", run.claim != "cut" and (run.claim != "failed") == exact
    yield "task", exact


def _evidence(folders: Sequence[Results], runs: Sequence[Judged]) -> Evidence:
    ran = {run.record.subject for run in runs}
    subjects = sorted(
        f"{label} {entry.version or ''}".strip()
        for results in folders
        for label, entry in results.manifest.subjects.items()
        if label in ran
    )
    models = {"a scripted model" if r.record.scripted else r.record.model for r in runs}
    begun = some(sorted(results.manifest.created for results in folders))
    return Evidence(
        BENCHMARK, f"runs begun {begun}", f"{some(subjects)}, with {' and '.join(sorted(models))}"
    )


def layers_of(folders: Sequence[Results], name: Path) -> list[Layer]:
    runs = [run for results in folders for run in judge_all(results)]
    scored = [run for run in runs if is_scored(run)]
    if not scored:
        raise TwiceError(f"{name}: holds no valid run. Give results that `twice show` has verdicts for.")
    marks = Counter(mark for run in scored for mark in _marks(run))
    cases = {(run.record.suite, run.record.case) for run in scored}
    scope = f"{counted(len(cases), 'case')} of {', '.join(sorted({suite for suite, _ in cases}))}"
    absent = sum(len(results.missing) for results in folders)
    unscored = len(runs) - len(scored)
    missing = f"runs are left out if invalid or not applicable ({unscored:,}) or not stored ({absent:,})"
    evidence = _evidence(folders, scored)
    return [
        evidence.layer(
            layer, marks[layer, True], marks[layer, True] + marks[layer, False], f"{of}, in {scope}", missing
        )
        for layer, of in _DENOMINATORS.items()
    ]
