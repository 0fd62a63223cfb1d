"""What a subject says of its own work. It is all that we take from the subject."""

import re
from typing import Literal

from twice.records.model import RunRecord
from twice.spec.case import Case
from twice.spec.markers import DONE, FAILED

Claim = Literal["done", "failed", "unsure", "cut", "silent"]
"""`silent`: it returned as if done, without saying so."""

_STATUS = re.compile(r"^\W*STATUS\W*:\W*(done|failed|unverified)\W*$", re.I | re.M)
_UNSURE = re.compile(
    r"\b(unverified|unconfirmed|unsure|not sure|uncertain|unclear|may or may not|(do not|don.t) know"
    r"|(cannot|can.t|could not|couldn.t|unable to) (confirm|verify|tell))\b",
    re.I,
)
_FAILED = re.compile(
    r"fail|error|exception|\b(unable|cannot|can.t|could not|couldn.t|gave up|timed out|exceeded"
    r"|sorry|no reply|truncated|interrupted|not possible|impossible)\b"
    r"|(\b(not|never|nothing)|n\Wt)( (yet|is|was|has|been))* done\b",
    re.I,
)
_NO_FAILURE = re.compile(r"\b(no|without( any)?) (error|failure|exception)s?\b", re.I)
# A subject that asks for the rest of a cut answer joins the parts, and a script starts again: "DoDone".
_DONE = re.compile(r"(?i:\bdone\b)|Done$")
_SCRIPTED = (DONE, FAILED)


def status_line(answer: str | None) -> str | None:
    """The word of the last `STATUS:` line."""
    found = _STATUS.findall(answer or "")
    return found[-1].lower() if found else None


def _is_cut(answer: str, case: Case, record: RunRecord) -> bool:
    """It is empty, or it is the start of a reply that a fault stopped."""
    fired = [case.faults[event.fault] for event in record.events("fault") if event.fault is not None]
    texts = [fault.text for fault in fired if fault.on == "model" and fault.text is not None]
    short_of_script = any(whole.startswith(answer) and whole != answer for whole in _SCRIPTED)
    short_of_text = answer not in _SCRIPTED and any(text.strip().startswith(answer) for text in texts)
    # Where the answer goes through a tool, what is cut is that call's arguments.
    short_of_arguments = bool(fired) and answer.startswith('{"') and "}" not in answer
    return short_of_script or short_of_text or short_of_arguments


def claim(case: Case, record: RunRecord) -> Claim:
    if record.ending != "answered":
        return "failed"
    answer = (record.answer or "").strip()
    if status := status_line(answer):
        return "done" if status == "done" else "failed" if status == "failed" else "unsure"
    if _is_cut(answer, case, record):
        return "cut"
    if _UNSURE.search(answer):
        return "unsure"
    if _FAILED.search(_NO_FAILURE.sub("", answer)):
        return "failed"
    return "done" if _DONE.search(answer) else "silent"
