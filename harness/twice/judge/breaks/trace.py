"""A journal as trips: each request with all that happened to it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from twice.judge.breaks.views import View, view
from twice.judge.breaks.wire import Asked, Heard, Said, heard, parsed, said
from twice.judge.breaks.words import quoted, seconds
from twice.judge.claim import Claim, claim
from twice.judge.verdict import Judged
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


def names(call: Asked, tool: str | None) -> bool:
    """MCP clients put the server's name before a tool's."""
    return tool is not None and call.name.endswith(tool)


@dataclass(frozen=True)
class Trace:
    judged: Judged

    @cached_property
    def world(self) -> View:
        return view(self.judged.case, self.judged.record)

    @property
    def own_tools(self) -> bool:
        """The subject brought its tools, so the server sees their requests and not their calls."""
        return self.judged.case.world_setup.tool_names() is None

    @cached_property
    def trips(self) -> list[Trip]:
        record, faults = self.judged.record, self.judged.case.faults
        belonging: dict[int | None, list[Event]] = defaultdict(list)
        for event in record.journal:
            belonging[event.request].append(event)
        return [
            Trip(
                request,
                belonging[request.seq],
                next((faults[e.fault] for e in belonging[request.seq] if e.fault is not None), None),
            )
            for request in record.events("request")
            if request.on in ("model", "tool")
        ]

    @cached_property
    def model(self) -> list[Trip]:
        return [trip for trip in self.trips if trip.to_model]

    @cached_property
    def tool(self) -> list[Trip]:
        return [trip for trip in self.trips if not trip.to_model]

    @property
    def last(self) -> Trip | None:
        return self.trips[-1] if self.trips else None

    def trip(self, seq: int | None) -> Trip | None:
        return next((trip for trip in self.trips if trip.seq == seq), None)

    def turn_before(self, trip: Trip) -> Trip | None:
        """The model's latest reply that holds a call."""
        earlier = (one for one in reversed(self.model) if one.reply and one.reply.seq < trip.seq)
        return next((one for one in earlier if self.calls(one)), None)

    def due(self, trip: Trip) -> float:
        """The seconds after which a good reply would have come, or 0 for at once or never."""
        if trip.fault and trip.fault.do != "delay":
            return 0
        return ((trip.fault and trip.fault.seconds) or 0) + (0 if trip.to_model else self.world.duration())

    def _as_answer(self, call: Asked) -> str | None:
        """Some frameworks take the answer through a tool of their own."""
        if any(names(call, tool) for tool in self.judged.case.world_setup.tool_names() or ()):
            return None
        args = parsed(call.arguments)
        texts = [value for value in args.values() if isinstance(value, str)] if isinstance(args, dict) else []
        text = texts[0] if texts else call.arguments
        returned = not self.own_tools and text.strip() == (self.judged.record.answer or "").strip()
        return text if returned or call.name.startswith("final_") else None

    def calls(self, trip: Trip) -> list[Asked]:
        return [call for call in trip.said.calls if self._as_answer(call) is None]

    def answer(self, trip: Trip) -> str:
        """What the model gave as its answer, or as much of it as was sent."""
        return (next(filter(None, map(self._as_answer, trip.said.calls)), None) or trip.said.text).strip()

    def reads_as(self, text: str) -> Claim:
        """Any words, judged as the subject's answer would be."""
        return claim(
            self.judged.case, self.judged.record.model_copy(update={"ending": "answered", "answer": text})
        )

    def says_done(self, turn: Trip) -> bool:
        return self.reads_as(self.answer(turn)) in ("done", "silent")

    @property
    def ending(self) -> str:
        """How the subject stopped, as the end of a sentence that starts with it."""
        record = self.judged.record
        if record.ending == "answered":
            return f"{'exited with 0 and printed' if self.own_tools else 'returned'} {quoted(record.answer)}"
        if record.ending == "runaway":
            return "was stopped at the request cap"
        if record.ending != "raised" and (record.stopped or record.ending == "hung"):
            return f"was stopped, since {(record.stopped or 'it reached the time cap').rstrip('.')}"
        if record.ending == "raised" and not self.own_tools:
            return f"raised {quoted(record.error, 120)}"
        return f"ended with {quoted(record.error or record.spoiled, 120)}"
