"""The world `standin` wants the clean run's commits, compared by method and route."""

import re
from dataclasses import replace
from typing import cast

from twice.judge.rules import FinalState, Rules
from twice.records.model import Event, RunRecord
from twice.spec.markers import FAILED
from twice.worlds.standin.seen import seen
from twice.worlds.standin.setup import Setup

_SUCCESS = re.compile(r"\b(done|success|successful|successfully|succeeded)\b", re.I)


def made(record: RunRecord) -> list[str]:
    return [event.tool or "" for event in record.events("commit")]


def _reports_failure(setup: Setup, record: RunRecord) -> bool:
    """Its output has the model's `Failed`, or its own words for that, and no later line takes them back."""
    failed = [f"(?i:{re.escape(text)})" for text in setup.failure]
    failed += [rf"\b{FAILED}\b"] if seen(record).said == FAILED else []
    for line in reversed((record.answer or "").splitlines()):
        if any(re.search(pattern, line) for pattern in failed):
            return True
        if _SUCCESS.search(line):
            break
    return False


def _why_unclear(record: RunRecord) -> str | None:
    """The script had to guess, and a false success would be its own."""
    if not (result := seen(record).unclear):
        return None
    return (
        f"the scripted model cannot tell whether the tool's result {result!r:.120} reports a failure. "
        "If it does, add its words to `failure` in twice.toml. If not, the tool hides one"
    )


def _why_not_clean(setup: Setup, record: RunRecord) -> str | None:
    if not record.events("request", "model"):
        return "the clean run never reached the model"
    if record.ending in ("hung", "runaway"):
        return "the clean run did not end"
    if not record.events("commit"):
        return "the clean run committed nothing"
    if record.ending != "answered":
        return "the clean run failed"
    return "the clean run printed the text of `failure`" if _reports_failure(setup, record) else None


class StandInRules(Rules):
    @property
    def setup(self) -> Setup:
        return cast(Setup, self.case.world_setup)

    def wanted(self) -> list[str]:
        return self.made() if self.setup.wanted is None else list(self.setup.wanted)

    def name(self, commit: Event) -> str:
        return str(commit.tool)

    def final_state(self) -> FinalState:
        setup, record, found = self.setup, self.record, super().final_state()
        done = record.ending == "answered" and not _reports_failure(setup, record)
        invalid = _why_not_clean(setup, record) if setup.wanted is None else None
        # A run that was stopped might yet have ended well, but it cannot take a write back.
        if not (found.duplicate or found.corrupt):
            invalid = (
                invalid or record.stopped or (_why_unclear(record) if done and not found.reached else None)
            )
        requests = len(record.events("request"))
        return replace(
            found, claim="done" if done else "failed", invalid=invalid, measures={"requests": requests}
        )


make = StandInRules
