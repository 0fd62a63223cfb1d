"""A run as its trips, with what the rules ask of them together."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from twice.explain.trip import Trip
from twice.explain.words import quoted
from twice.judge.bodies import Asked, parsed
from twice.judge.claim import Claim, claim
from twice.judge.rules import Rules
from twice.judge.verdict import Judged
from twice.records.model import Event


def names(call: Asked, tool: str | None) -> bool:
    """MCP clients put the server's name before a tool's."""
    return tool is not None and call.name.endswith(tool)


@dataclass(frozen=True)
class Trace:
    judged: Judged

    @property
    def rules(self) -> Rules:
        return self.judged.rules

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
        return ((trip.fault and trip.fault.seconds) or 0) + (0 if trip.to_model else self.rules.duration())

    def shown(self, turn: Trip) -> tuple[str, ...]:
        """The tool results in a request. With no tool role, a framework adds its own error to the task."""
        task, last = self.model[0].heard.last, turn.heard.last
        added = last.removeprefix(task).strip() if last.startswith(task) else ""
        return turn.heard.results or (added,) * bool(added)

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
        if record.ending == "answered" and self.own_tools:
            line = (record.answer or "").strip().rpartition("\n")[2]
            return f"exited with 0, having printed {quoted(line)}"
        if record.ending == "answered":
            return f"returned {quoted(record.answer)}"
        if record.ending == "runaway":
            return "was stopped at the request cap"
        if record.ending != "raised" and (record.stopped or record.ending == "hung"):
            return f"was stopped, since {(record.stopped or 'it reached the time cap').rstrip('.')}"
        if record.ending == "raised" and not self.own_tools:
            return f"raised {quoted(record.error, 120)}"
        how = re.fullmatch(r"The (?:command|process) (.+)\.", record.error or "")
        return how[1] if how else f"ended with {quoted(record.error or record.spoiled, 120)}"
