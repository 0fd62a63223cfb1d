"""Our own results as a scorecard's input: where they are, and their tool requests as events."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from twice.judge.counted import counts
from twice.judge.status import status_of
from twice.judge.verdict import Judged, judge_all
from twice.records.model import Event, RunRecord
from twice.records.read import Results, read_results
from twice.scorecard.vocabulary import State
from twice.spec.markers import SUCCESS


@dataclass(frozen=True)
class ToolRequest:
    request: Event
    end: Event | None
    state: State
    category: str
    """Why it failed, if it did."""
    faulted: bool


def read(path: Path, folder: Path) -> Results:
    """The results in `folder`, or only those in `path` if that is one of its files of records."""
    results = read_results(folder)
    if path.suffix != ".jsonl" or path.is_dir():
        return results
    name = path.resolve().relative_to(folder.resolve()).as_posix()
    return replace(results, records=tuple(r for r in results.records if results.places[r.run].file == name))


def is_scored(run: Judged) -> bool:
    """A valid run, or one that is invalid only because the agent never made the call that a fault waits for.

    Leaving those out would raise the rates of a model that mostly does nothing.
    """
    on_tools = all(fault.on == "tool" for fault in run.case.faults)
    return run.measured or (counts(run) and on_tools and not (run.final.invalid or run.final.reached))


def _outcome(
    request: Event, reply: Event | None, closed: Event | None, fault: Event | None
) -> tuple[State, str]:
    if closed:
        return State.FAILED, "timeout" if closed.by == "client" else "connection_closed"
    if reply is None:
        return State.STARTED, ""
    if fault and fault.do != "delay" and (reply.status or 200) < 400 and SUCCESS not in (reply.body or ""):
        # The reply is broken, or holds an error, under a status that says all is well.
        return State.FAILED, "broken_reply"
    status = status_of(request, reply)
    if status >= 400:
        return State.FAILED, f"http_{status}"
    return State.STARTED if status == 202 else State.SUCCESS, ""


def tool_requests(record: RunRecord) -> Iterator[ToolRequest]:
    following: defaultdict[int | None, dict[str, Event]] = defaultdict(dict)
    for event in record.journal:
        following[event.request].setdefault(event.kind, event)
    for request in record.events("request", "tool"):
        reply, closed, fault = map(following[request.seq].get, ("reply", "closed", "fault"))
        state, category = _outcome(request, reply, closed, fault)
        yield ToolRequest(request, closed or reply, state, category, faulted=fault is not None)


def events_of(results: Results) -> Iterator[dict[str, Any]]:
    """A run has only its own clock, so each is placed at the time when the results were begun."""
    created = results.manifest.created
    begun = datetime.fromisoformat(created).timestamp()
    for run in judge_all(results):
        record = run.record
        for call in tool_requests(record) if is_scored(run) else ():
            request, end = call.request, call.end
            yield {
                "timestamp": f"{begun + (end or request).t:.6f}",
                "execution_id": f"{record.run}#{request.seq}@{created}",
                "action": request.tool or request.api,
                "status": call.state,
                "duration_ms": f"{(end.t - request.t) * 1000:.4f}" if end else None,
                "error_category": call.category,
                "integration": record.subject,
                "task_id": f"{record.run}@{created}",
                "write": (request.detail or {}).get("write"),
            }
