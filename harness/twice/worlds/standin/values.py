"""Comparing the values of fields, apart from the times and counters in them."""

import fnmatch
import glob
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from twice.worlds.standin.payload import digest

ANY = "<*>"
"""In a wanted value, a part that may differ."""
LONGEST_VALUE = 2000

_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?"
_TIME = (
    rf"(?<!\d)(?:\d{{4}}[-/]\d\d[-/]\d\d(?:[T ]{_CLOCK})?|{_CLOCK}|20\d{{6}}(?:[T_-]?\d{{4}}(?:\d\d)?)?"
    r"|[12]\d{9}(?:\d{3}){0,3}(?:\.\d+)?|\d{6})(?!\d)"
)
_UUID = r"[0-9a-fA-F]{8}(?:-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}"
_TOKEN = re.compile(rf"({_UUID}|(?<![0-9a-z])(?=\d*[a-f])[0-9a-f]{{6,}}(?![0-9a-z])|{_TIME})")
_COUNTER_IN_TEXT = re.compile(r"(\b(?:attempt|retry|try)\W{0,3})\d+", re.I)
_INCIDENTAL = re.compile(
    r"(^|_)(attempts?|retry|retries|retried|tries|try|resumed|restarts?|redelivered|(delivery|receive)_count"
    r"|elapsed|latency|uptime|nonce|idempotency|dedup\w*)(_(?!id$|pay|amount|order)|$)"
)
_TIME_NAME = re.compile(r"(^|_)(at|time|timestamp|ts|date|exp|expires|expiry|until|deadline)(_ms)?$")


def _words(field: str) -> str:
    last = re.split(r"[.\[]", field.rstrip("]"))[-1]
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[- ]", "_", last).lower()


def is_incidental(field: str) -> bool:
    """Its name says that it counts attempts or holds a key. Clean runs agree on those all the same."""
    return bool(_INCIDENTAL.search(_words(field)))


@dataclass(frozen=True)
class Present:
    """The time that a run took, in seconds since 1970."""

    start: float
    end: float

    @cached_property
    def _minutes(self) -> set[str]:
        moments = range(int(self.start), int(self.end) + 60, 60)
        return {f"{datetime.fromtimestamp(t, zone):%Y%m%d%H%M}" for t in moments for zone in (UTC, None)}

    def is_told_by(self, token: str) -> bool:
        if not re.fullmatch(_TIME, token):
            return False
        digits = re.sub(r"\D", "", token)
        if re.fullmatch(rf"{_CLOCK}|\d{{6}}", token):
            return any(minute[8:] == ("0" * (token[1] == ":") + digits)[:4] for minute in self._minutes)
        as_date = any(minute.startswith(digits[:12]) for minute in self._minutes)
        return as_date or self.start <= int(digits[:10]) <= self.end


def _stored(value: str) -> str:
    return (
        value
        if len(value) <= LONGEST_VALUE
        else f"{value[:40]}... sha256:{digest(value.encode(errors='replace'))}"
    )


def agreed(one: str, other: str, present: Present, *, random_parts: bool = False) -> str | None:
    """What two clean runs' values share. None if they differ in more than times, or are only a time."""
    ones, others = (_TOKEN.split(_COUNTER_IN_TEXT.sub(rf"\1{ANY}", value)) for value in (one, other))
    if ones[::2] != others[::2]:
        return None
    for place in range(1, len(ones), 2):
        differs = ones[place] != others[place]
        if differs and not (random_parts or re.fullmatch(_TIME, ones[place])):
            return None
        if differs or present.is_told_by(ones[place]):
            ones[place] = ANY
    value = "".join(ones)
    only_a_time = re.fullmatch(r"[\W\dZ]*", value) and not random_parts
    if ANY in value and (only_a_time or len(value) > LONGEST_VALUE):
        return None
    return _stored(value)


def without_times(value: str) -> str:
    """For a write that no clean run shows, so that nothing is known of what varies in it."""
    return _TOKEN.sub(
        lambda found: ANY if len(found[0]) > 6 else found[0], _COUNTER_IN_TEXT.sub(r"\1", value)
    )


def _moment(field: str, value: str) -> float | None:
    if re.fullmatch(r"[12]\d{9}(\d{3})?", value):
        return int(value[:10]) if _TIME_NAME.search(_words(field)) else None
    try:
        return datetime.fromisoformat(value).replace(tzinfo=UTC).timestamp() if ":" in value else None
    except ValueError:
        return None


def fits(field: str, wanted: str, value: str | None) -> bool:
    if value is None or _stored(value) == wanted:
        return value is not None
    if ANY in wanted:
        return fnmatch.fnmatchcase(value, "*".join(map(glob.escape, wanted.split(ANY))))
    # A deadline moves with the clock. A time that was chosen differs by whole quarters of an hour.
    then, now = _moment(field, wanted), _moment(field, value)
    return then is not None and now is not None and abs(now - then) < 86400 and (now - then) % 900 != 0
