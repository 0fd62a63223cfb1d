"""Who made each repeat of a tool call: the framework, a restart of the task, or the model. For any world."""

import json
from bisect import bisect
from dataclasses import dataclass
from typing import Literal

from twice.judge.turns import ModelTurn, model_turns
from twice.records.model import Event, RunRecord

Cause = Literal["framework", "restart", "model"]
"""`framework`: the call was sent again, and the model had not asked again.
`restart`: the model asked again, in a conversation that had been started over.
`model`: the model asked again, in the conversation that made the earlier call."""


@dataclass(frozen=True)
class Repeat:
    request: Event
    """A tool request with the tool and arguments of an earlier one, whatever its key."""
    earlier: Event
    """The latest such request before it."""
    by: Cause
    turn: Event | None
    """The last model request that was answered before it."""
    commits: tuple[Event, ...]
    """What it wrote. Nothing, if it was a read or its key was honoured."""


def _call(request: Event) -> tuple[str | None, str]:
    if request.tool is None or request.args is None:
        return request.tool, f"{request.method} {request.path} {request.body}"
    return request.tool, json.dumps(request.args, sort_keys=True)


class _History:
    def __init__(self, record: RunRecord) -> None:
        self.requests = record.events("request", "tool")
        self._turns = model_turns(record)
        answered = {t.reply.seq: t for t in self._turns if t.reply and t.reply.status == 200}
        order = sorted(answered)
        places = {request.seq: bisect(order, request.seq) for request in self.requests}
        self.turn_of = {seq: answered[order[place - 1]] if place else None for seq, place in places.items()}

    def _asked_twice(self, turn: ModelTurn, request: Event) -> bool:
        """Whether the reply holds more calls of the tool than its other requests account for."""
        mine = [r for r in self.requests if self.turn_of[r.seq] is turn and r.tool == request.tool]
        sent = [_call(other) for other in mine if other.seq <= request.seq]
        asked = sum(name.endswith(request.tool) for name in turn.calls) if request.tool else 0
        return len(sent) - len(set(sent)) <= asked - len(set(map(_call, mine)))

    def _started_over(self, earlier: Event, turn: ModelTurn) -> bool:
        asked_before = self.turn_of[earlier.seq]
        if asked_before and asked_before.request.body == turn.request.body:
            return True
        # A request that was refused, or that offers no call, may be a side task such as making a title.
        between = [t for t in self._turns if earlier.seq < t.request.seq < turn.request.seq and t.calls]
        return any(t.result(earlier.tool, self._turns[0]) is None for t in [*between, turn])

    def cause(self, earlier: Event, request: Event) -> Cause:
        turn = self.turn_of[request.seq]
        if turn is None or turn.reply is None:
            return "framework"
        if turn is self.turn_of[earlier.seq]:
            return "model" if self._asked_twice(turn, request) else "framework"
        if not turn.calls and not (request.tool and request.tool in (turn.reply.body or "")):
            return "framework"
        return "restart" if self._started_over(earlier, turn) else "model"


def repeats(record: RunRecord) -> list[Repeat]:
    """In the journal's order. With no model in the run, every repeat is the subject's own: `framework`."""
    history, found = _History(record), []
    commits: dict[int | None, list[Event]] = {}
    for commit in record.events("commit"):
        commits.setdefault(commit.request, []).append(commit)
    latest: dict[tuple[str | None, str], Event] = {}
    for request in history.requests:
        if earlier := latest.get(_call(request)):
            turn, wrote = history.turn_of[request.seq], tuple(commits.get(request.seq, ()))
            by = history.cause(earlier, request)
            found.append(Repeat(request, earlier, by, turn.request if turn else None, wrote))
        latest[_call(request)] = request
    return found
