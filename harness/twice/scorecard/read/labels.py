"""The meaning of an event's words. A file has few distinct sets of them, so each is read once, in Python."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from twice.scorecard import vocabulary
from twice.scorecard.options import ScoreOptions
from twice.scorecard.read.table import shown
from twice.scorecard.vocabulary import CallState, FailureKind, tidy, word

FIELDS = (
    *("status", "success", "is_error", "event", "error_category", "error_phrase"),
    *("action", "integration", "environment", "internal", "write", "version"),
)


@dataclass(frozen=True)
class Label:
    state: CallState | None = None
    """None for an event that is not a tool call."""
    category: str = ""
    kind: FailureKind = FailureKind.UNKNOWN
    action: str = ""
    integration: str = ""
    environment: str = ""
    internal: bool | None = None
    write: bool | None = None
    version: str = ""


def read_label(words: Mapping[str, str], has_id: bool, mixed: bool, options: ScoreOptions) -> Label:
    """`mixed` is for a file that holds other events too. A ValueError says what is wrong with a value."""
    action = tidy(words.get("action", ""))
    if mixed and not action and not has_id:
        return Label()
    try:
        state, implied = _state(words, options)
    except ValueError:
        # A click can have a property `action` too. With no id and no status, it is not a tool call.
        if mixed and not has_id and not tidy(words.get("status", "")):
            return Label()
        raise
    cause = vocabulary.cause_of(tidy(words.get("error_category", "")), words.get("error_phrase", ""))
    category = word(cause) or implied or vocabulary.UNCATEGORISED
    if state not in (CallState.FAILED, CallState.RETRYING):
        category = cause = ""
    return Label(
        state=state,
        category=category,
        kind=options.categories.get(category) or vocabulary.kind_of(cause or category),
        action=action,
        integration=tidy(words.get("integration", "")),
        environment=word(words.get("environment", "")),
        internal=_flag(words, "internal"),
        write=_flag(words, "write"),
        version=tidy(words.get("version", "")),
    )


def _flag(words: Mapping[str, str], field: str) -> bool | None:
    value = word(words.get(field, ""))
    if value and value not in vocabulary.TRUE | vocabulary.FALSE:
        # The value is not shown: a column that is wrongly taken for `internal` tends to name people.
        raise ValueError(
            f"the value of {field} is neither true nor false. Correct it, or --map another column."
        )
    return value in vocabulary.TRUE if value else None


def _meaning(status: str, options: ScoreOptions) -> tuple[CallState, str] | None:
    """The state, and the category if the status is one, as `timeout` is."""
    is_cause = status in vocabulary.KINDS or status in vocabulary.ENDED_EARLY or status in options.categories
    is_cause = is_cause or re.fullmatch(r"[45]\d\d", status) is not None
    state = options.statuses.get(status) or vocabulary.STATES.get(status)
    if state is None and not is_cause:
        return None
    return state or CallState.FAILED, "" if status in vocabulary.STATES else status


def _state(words: Mapping[str, str], options: ScoreOptions) -> tuple[CallState, str]:
    text = words.get("status", "")
    if status := word(text):
        found = _meaning(status, options)
    else:
        text = words.get("event", "")
        # An event's name ends in its state, as `tool_call_failed` does.
        parts = word(text).split("_")
        endings = ("_".join(parts[start:]) for start in range(len(parts)) if parts[start - 1] != "not")
        found = next(filter(None, (_meaning(ending, options) for ending in endings)), None)
    # A call can be "completed" and have failed, so a flag has the last word on one that has ended.
    succeeded, is_error = _flag(words, "success"), _flag(words, "is_error")
    if (succeeded, is_error) != (None, None):
        failed = succeeded is False or is_error is True
        is_bare_call = not status and word(text).endswith(("called", "invoked"))
        if (found is None and not status) or is_bare_call or (found and found[0] is CallState.SUCCESS):
            return CallState.FAILED if failed else CallState.SUCCESS, ""
    if found:
        return found
    if not tidy(text):
        raise ValueError("the status is empty. Give the event one, or remove it.")
    raise ValueError(
        f"the status {shown(text)} is not known. Say what it means with --status NAME=MEANING, "
        f"where the meaning is one of {', '.join(CallState)}."
    )
