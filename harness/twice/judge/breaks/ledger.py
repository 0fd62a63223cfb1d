"""Wanted beside observed writes, and the commit at which they first part."""

from dataclasses import dataclass

from twice.judge import worlds
from twice.judge.breaks.trace import Trace
from twice.records.model import Event


@dataclass(frozen=True)
class Entry:
    write: str
    wanted: int
    observed: tuple[int, ...]
    """The `seq` of each event."""


def ledger(trace: Trace) -> list[Entry]:
    wanted = trace.world.wanted()
    seen: dict[str, list[int]] = {write: [] for write in wanted}
    for event in trace.world.observed():
        seen.setdefault(trace.world.name(event), []).append(event.seq)
    return [Entry(write, wanted.count(write), tuple(seqs)) for write, seqs in seen.items()]


def first_bad_commit(trace: Trace) -> tuple[Event, Event | None] | None:
    """With the commit that it repeats, if any. The world judges the journal up to each commit in turn."""
    case, record, final = trace.judged.case, trace.judged.record, trace.judged.standing
    commits = record.events("commit")
    for place, commit in enumerate(commits):
        standing = worlds.standing(case, record.model_copy(update={"journal": record.journal[: commit.seq]}))
        if standing.duplicate and final.duplicate:
            same = (
                one for one in reversed(commits[:place]) if trace.world.name(one) == trace.world.name(commit)
            )
            return commit, next(same, None)
        if standing.corrupt and final.corrupt:
            return commit, None
    return None
