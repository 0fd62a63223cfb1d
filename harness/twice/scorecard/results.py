"""Our own results as a scorecard's input: their tool requests as events, and their runs as layers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from twice.errors import TwiceError
from twice.judge.verdict import Judged, judge_all
from twice.records.model import Event, RunRecord
from twice.records.read import Results, read_results
from twice.scorecard.card import Layer
from twice.scorecard.layers import BENCHMARK, Evidence, listed
from twice.scorecard.vocabulary import Kind, State, kind_of
from twice.spec.markers import SUCCESS


def read(path: Path, folder: Path) -> Results:
    """The results in `folder`, or only those in `path` if that is one of its files of records."""
    results = read_results(folder)
    if path.suffix != ".jsonl" or path.is_dir():
        return results
    name = path.resolve().relative_to(folder.resolve()).as_posix()
    return replace(results, records=tuple(r for r in results.records if results.places[r.run].file == name))


def _tool_requests(record: RunRecord) -> Iterator[tuple[Event, Event | None, State, str]]:
    """Each with the event that ended it, its state, and its category if it failed."""
    following: defaultdict[int | None, dict[str, Event]] = defaultdict(dict)
    for event in record.journal:
        following[event.request].setdefault(event.kind, event)
    for request in record.events("request", "tool"):
        reply, closed, fault = map(following[request.seq].get, ("reply", "closed", "fault"))
        status = reply.status or 200 if reply else None
        if closed:
            yield request, closed, State.FAILED, "timeout" if closed.by == "client" else "connection_closed"
        elif status is None or status == 202:
            yield request, reply, State.STARTED, ""
        elif status >= 400:
            yield request, reply, State.FAILED, f"http_{status}"
        elif fault and reply and SUCCESS not in (reply.body or "") and fault.do != "delay":
            # The reply is broken, or holds an error, under a status that says all is well.
            yield request, reply, State.FAILED, "broken_reply"
        else:
            yield request, reply, State.SUCCESS, ""


def events_of(results: Results) -> Iterator[dict[str, Any]]:
    """A run has only its own clock, so each is placed at the time when the results were begun."""
    created = results.manifest.created
    begun = datetime.fromisoformat(created).timestamp()
    for run in judge_all(results):
        record = run.record
        for request, end, state, category in _tool_requests(record) if run.measured else ():
            yield {
                "timestamp": f"{begun + (end or request).t:.6f}",
                "execution_id": f"{record.run}#{request.seq}@{created}",
                "action": request.tool or request.api,
                "status": state,
                "duration_ms": f"{(end.t - request.t) * 1000:.4f}" if end else None,
                "error_category": category,
                "integration": record.subject,
                "task_id": f"{record.run}@{created}",
            }


def _marks(run: Judged) -> Iterator[tuple[str, bool]]:
    """Each layer that the run tells of, and whether it passed."""
    record, standing = run.record, run.standing
    requests = list(_tool_requests(record))
    wanted = {call.tool for call in run.case.calls}
    undisturbed = record.ending == "answered" and not record.events("fault")
    if wanted and (requests or undisturbed):
        called = {event.tool for event in (*record.events("request", "tool"), *record.events("commit"))}
        yield "decision", wanted <= called and all(e.tool in wanted for e in record.events("commit"))
    if requests:
        injected = {event.request for event in record.events("fault")}
        causes = {kind_of(category) for request, *_, category in requests if request.seq not in injected}
        yield "contract", Kind.CONTRACT not in causes and not standing.corrupt
    for _, _, state, _ in requests:
        if state is not State.STARTED:
            yield "execution", state is State.SUCCESS
    if record.ending in ("answered", "raised") and run.claim != "unsure":
        yield "interpretation", run.claim != "cut" and (run.claim != "failed") == standing.reached
    yield "task", standing.reached and not standing.duplicate and not standing.corrupt


_COUNTED = {
    "decision": "runs that called a tool, or answered with no fault in the way",
    "contract": "runs that called a tool",
    "execution": "tool requests that ended",
    "interpretation": "runs that answered or raised, unless they said that they did not know",
    "task": "valid runs",
}


def layers_of(folders: Sequence[Results], name: Path) -> list[Layer]:
    runs = [run for results in folders for run in judge_all(results)]
    valid = [run for run in runs if run.measured]
    if not valid:
        raise TwiceError(f"{name}: holds no valid run. Give results that `twice show` has verdicts for.")
    marks = Counter(mark for run in valid for mark in _marks(run))
    ran = {run.record.subject for run in valid}
    subjects = {
        f"{label} {entry.version or ''}".strip()
        for results in folders
        for label, entry in results.manifest.subjects.items()
        if label in ran
    }
    models = {"a scripted model" if r.record.model.startswith("script:") else r.record.model for r in valid}
    evidence = Evidence(
        BENCHMARK,
        "the runs of " + listed({results.manifest.created for results in folders}),
        f"{listed(subjects)}, with {' and '.join(sorted(models))}",
    )
    suites = ", ".join(sorted({run.record.suite for run in valid}))
    cases = len({(run.record.suite, run.record.case) for run in valid})
    absent = sum(len(results.missing) for results in folders)
    missing = f"{len(runs) - len(valid):,} invalid or not applicable runs and {absent:,} missing are left out"
    return [
        evidence.layer(
            layer,
            marks[layer, True],
            marks[layer, True] + marks[layer, False],
            f"{counted} (cases: {cases:,} of {suites})",
            missing,
        )
        for layer, counted in _COUNTED.items()
    ]
