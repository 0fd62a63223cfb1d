"""A trip: one request in a journal, with all that happened to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from twice.explain.words import quoted, seconds
from twice.judge.bodies import Heard, Said, heard, said
from twice.records.model import Event, EventKind
from twice.spec.fault import Fault
from twice.spec.markers import FAILURE, PENDING


@dataclass(frozen=True, eq=False)
class Trip:
    request: Event
    events: Sequence[Event]
    fault: Fault | None

    def _first(self, kind: EventKind) -> Event | None:
        return next((event for event in self.events if event.kind == kind), None)

    @property
    def seq(self) -> int:
        return self.request.seq

    @property
    def to_model(self) -> bool:
        return self.request.on == "model"

    @property
    def whom(self) -> str:
        return "the model" if self.to_model else "the service"

    @property
    def reply(self) -> Event | None:
        return self._first("reply")

    @property
    def closed(self) -> Event | None:
        return self._first("closed")

    @property
    def commit(self) -> Event | None:
        return self._first("commit")

    @property
    def killed(self) -> Event | None:
        """The case had the subject killed while it was open."""
        return next((event for event in self.events if (event.detail or {}).get("killed")), None)

    @property
    def end(self) -> Event:
        """The last that the subject saw of it."""
        return self.killed or self.closed or self.reply or self.request

    @property
    def cites(self) -> tuple[int, ...]:
        return (self.seq, *(event.seq for event in self.events if event.kind == "fault"), self.end.seq)

    @property
    def pending(self) -> bool:
        """It was still open when the run ended."""
        beats = self.fault is not None and self.fault.do == "heartbeat"
        return not (self.closed or self.killed) and (beats or not self.reply)

    @property
    def arrived(self) -> bool:
        """The whole of a reply did, good or bad."""
        return not (self.closed or self.killed or self.pending)

    @property
    def abandoned(self) -> bool:
        return self.closed is not None and self.closed.by == "client" and not self.killed

    @property
    def status(self) -> int:
        return (self.reply and self.reply.status) or 0

    @property
    def body(self) -> str:
        return (self.reply and self.reply.body) or ""

    @property
    def failed(self) -> bool:
        if not self.arrived or self.status >= 400:
            return True
        if self.to_model:
            found = self.said
            return bool(found.error) or found.out_of_tokens or not (found.text or found.calls)
        return FAILURE in self.body or (self.fault is not None and self.fault.do != "delay")

    @property
    def succeeded(self) -> bool:
        return not self.failed and PENDING not in self.body

    @property
    def refused(self) -> bool:
        """Its reply says for certain that it did nothing."""
        return self.arrived and 400 <= self.status < 500

    @cached_property
    def said(self) -> Said:
        return said(self.reply) if self.reply and self.to_model else Said()

    @cached_property
    def heard(self) -> Heard:
        return heard(self.request)

    def _bad_reply(self) -> str:
        if self.status >= 400:
            return f"HTTP {self.status}"
        if self.said.error or FAILURE in self.body:
            return f"an error under HTTP {self.status}"
        if self.said.out_of_tokens:
            return "a reply that stops at the length limit"
        if self.to_model:
            return f"a reply {'with no text and no call' if self.said.parses else 'that does not parse'}"
        return f"the reply {quoted(self.body, 40)}"

    @property
    def told(self) -> str:
        """What became of it, as a clause."""
        if self.killed:
            what = "was open when the subject was killed"
        elif self.pending:
            what = "got only keep-alives" if self.reply else "was never answered"
        elif self.abandoned:
            what = f"was abandoned by the subject after {seconds(self.end.t - self.request.t)}"
        elif self.closed:
            what = f"lost its connection {'partway through the' if self.reply else 'before any'} reply"
        elif self.failed:
            what = f"got {self._bad_reply()}"
        else:
            what = "was answered" if self.succeeded or self.to_model else "was answered as still in progress"
        return f"request #{self.seq} to {self.whom} {what}" + f" (#{self.end.seq})" * (
            self.end.seq != self.seq
        )


def told(trip: Trip | None) -> str | None:
    return trip.told if trip else None
