"""How the scripted model reads a tool's result, which is in the words of the user's own agent."""

import re
from collections.abc import Collection
from functools import cache
from typing import Literal

from twice.records.redact import MASK, Redactor
from twice.spec.markers import FAILURE, SUCCESS

_WORD = re.compile(r"\w+(?:['\u2019]t)?")
_TROUBLE = re.compile(
    r".*(error|exception|fail|timeout).*|.*n['\u2019]t|timed|not?|never|nothing|cannot|unable|false|sorry|wrong|problem|down"
    r"|un(available|reachable|successful|known|confirmed)|disconnect.*|closed|reset|refused|rejected|declined"
    r"|denied|aborted|invalid|again|later|retry"
)
_FINE = re.compile(
    r"ok|true|done|succe(ss|ed).*|completed?|sent|paid|created|issued|processed|saved|updated|confirmed"
)
_BLANKS = {"none", "null", "nil", "undefined", "nan"}
"""What a tool prints in place of the id that it did not get."""
_redactor = cache(Redactor)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def _as_stored(result: str, healthy: str) -> str:
    """The healthy result was redacted. This one loses the same, unless that would hide something new."""
    stored = _redactor().compared(result)
    return MASK.sub("", stored) if all(mask in healthy for mask in MASK.findall(stored)) else result


def read(
    result: str, *, tool: str, healthy: str, statuses: Collection[int], failure: Collection[str]
) -> Literal["fine", "failed", "unclear"]:
    """`healthy` is the same call's result in the clean run. `statuses` are the errors that a service sent."""
    if any(text.lower() in result.lower() for text in failure):
        return "failed"
    if SUCCESS in result:
        return "fine"
    # A healthy result may hold any word, as in "errors: 0", so only new ones can tell of trouble.
    words, usual = _words(_as_stored(result, healthy)), _words(MASK.sub("", healthy))
    new = words - usual
    if FAILURE in result or any(map(_TROUBLE.fullmatch, new)) or new & set(map(str, statuses)):
        return "failed"
    wording = set(filter(str.isalpha, usual))
    if not new or (wording and wording == set(filter(str.isalpha, words)) - (_BLANKS - usual)):
        return "fine"
    past = {part + ending for part in re.findall("[a-z]+", tool.lower()) for ending in ("d", "ed")}
    return "fine" if new & past or any(map(_FINE.fullmatch, new)) else "unclear"
