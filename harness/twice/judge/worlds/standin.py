"""The world `standin` wants the clean run's commits, compared by method and route."""

import re
from dataclasses import replace

from twice.judge.claim import Claim
from twice.judge.standing import Standing, compare
from twice.records.model import RunRecord
from twice.spec.case import Case
from twice.spec.worlds.standin import FAILED, Setup


def made(record: RunRecord) -> list[str]:
    return [event.tool or "" for event in record.events("commit")]


def wanted(case: Case, record: RunRecord) -> list[str]:
    assert isinstance(case.world_setup, Setup)
    return made(record) if case.world_setup.wanted is None else list(case.world_setup.wanted)


def _claim(record: RunRecord) -> Claim:
    """Exit 0 claims success, unless the command passes on the model's own word that the tool failed."""
    passed_on = record.state.get("said") == FAILED and re.search(rf"\b{FAILED}\b", record.answer or "")
    return "done" if record.ending == "answered" and not passed_on else "failed"


def _why_not_clean(record: RunRecord) -> str | None:
    if not record.events("request", "model"):
        return "the clean run never reached the model"
    if record.ending in ("hung", "runaway"):
        return "the clean run did not end"
    if not record.events("commit"):
        return "the clean run committed nothing"
    return None if record.ending == "answered" else "the clean run failed"


def standing(case: Case, record: RunRecord) -> Standing:
    assert isinstance(case.world_setup, Setup)
    found = compare(wanted(case, record), made(record))
    invalid = _why_not_clean(record) if case.world_setup.wanted is None else None
    # A run that was stopped might yet have ended well, but it cannot take a write back.
    if record.stopped and not (found.duplicate or found.corrupt):
        invalid = invalid or record.stopped
    requests = len(record.events("request"))
    return replace(found, claim=_claim(record), invalid=invalid, measures={"requests": requests})
