"""The scripted model of one run of a user's own agent: what it has called, and what it was shown."""

import itertools
from dataclasses import asdict
from typing import Any

from twice.server.run import Run
from twice.server.scripts import Turn
from twice.spec.case import Call
from twice.spec.markers import FAILED
from twice.wire.conversation import Conversation, OfferedTool, Reply
from twice.worlds.standin import script
from twice.worlds.standin.reading import read
from twice.worlds.standin.seen import Seen
from twice.worlds.standin.setup import Setup

RESULT_KEPT = 20_000


class ScriptedModel:
    def __init__(self, run: Run, setup: Setup) -> None:
        self._run, self._setup = run, setup
        self._tools: dict[str, OfferedTool] = {}
        self._called: dict[int, Call] = {}
        self._results: dict[str, str] = {}
        """Both by the call's place in the script."""
        self._numbers = itertools.count()
        self._noted: dict[str, Any] = {}
        self._last: Conversation | None = None
        self._place = 0
        """The conversation in which the model made its last call, and that call's place."""

    def seen(self) -> Seen:
        """Only the clean run keeps its calls, for later use."""
        clean = {
            "tools": [asdict(tool) for tool in self._tools.values()],
            "calls": [call.model_dump(exclude={"id"}) for call in self._called.values()],
            "results": self._results,
        }
        return Seen.model_validate(self._noted | (clean if self._setup.wanted is None else {}))

    def after_tool(self, asked: Conversation) -> bool:
        return script.calls_made(asked) >= max(len(self._run.case.calls), 1)

    def reply(self, turn: Turn) -> Reply:
        asked = turn.asked
        self._tools |= {tool.name: tool for tool in script.working_tools(asked)}
        made = script.calls_made(asked)
        if made <= self._place and (result := script.added(asked, self._last)):
            place = self._place
        else:
            result, place = script.last_result(asked) if made else "", made - 1
        if result and self._has_failed(result, place):
            return self._say(asked, FAILED)
        if call := script.next_call(asked, turn.case.calls):
            self._called.setdefault(made, call)
            self._last, self._place = asked, made
            return Reply(calls=(script.as_sent(call, next(self._numbers)),))
        return self._say(asked, self._setup.answer)

    def _has_failed(self, result: str, place: int) -> bool:
        self._results[str(place)] = result[:RESULT_KEPT]
        journal, faults = self._run.journal, self._run.case.faults
        if not any(event.fault is not None and faults[event.fault].on == "tool" for event in journal):
            return False
        reading = read(
            result,
            tool=self._called[place].tool if place in self._called else "",
            healthy=self._setup.healthy.get(str(place), ""),
            statuses={event.status for event in journal if event.status and event.status >= 400},
            failure=self._setup.failure,
        )
        if reading == "unclear":
            self._noted["unclear"] = result[:RESULT_KEPT]
        return reading == "failed"

    def _say(self, asked: Conversation, text: str) -> Reply:
        self._noted["said"] = text
        return script.say(asked, text)
