"""What the user can say about how their telemetry is read and cut."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from enum import StrEnum
from typing import TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from twice.errors import TwiceError
from twice.scorecard.vocabulary import PRODUCTION, CallState, FailureKind, word

Choice = TypeVar("Choice", bound=StrEnum)


@dataclass(frozen=True)
class ScoreOptions:
    columns: Mapping[str, str] = field(default_factory=dict)
    """A field, and the column that holds it."""
    statuses: Mapping[str, CallState] = field(default_factory=dict)
    categories: Mapping[str, FailureKind] = field(default_factory=dict)
    environments: frozenset[str] = PRODUCTION
    since: datetime | None = None
    until: datetime | None = None
    """The first instant that is left out."""
    zone: tzinfo | None = None
    day_first: bool | None = None
    decimal_mark: str | None = None

    def __post_init__(self) -> None:
        if self.since and self.until and self.since >= self.until:
            raise TwiceError("--since is not before --until. Swap them.")


def pairs(flag: str, texts: Sequence[str], example: str) -> dict[str, str]:
    """`a=b`, given several times or joined by commas."""
    found = {}
    for text in texts:
        for pair in re.split(r",(?=[^,=]+=)", text):
            name, equals, value = (part.strip() for part in pair.partition("="))
            if not (name and equals and value):
                raise TwiceError(f"{flag} {pair!r} is not a pair. Write it like {flag} {example}.")
            found[name] = value
    return found


def meanings(flag: str, texts: Sequence[str], choices: type[Choice]) -> dict[str, Choice]:
    names = [choice.value for choice in choices]
    found = {}
    for name, value in pairs(flag, texts, f"NAME={names[0]}").items():
        if word(value) not in names:
            raise TwiceError(f"{flag} {name}={value}: the meaning must be one of {', '.join(names)}.")
        found[word(name)] = choices(word(value))
    return found


def bound(flag: str, text: str | None, *, end: bool = False) -> datetime | None:
    """An end of the window. A date means the whole of that UTC day."""
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text := text.strip())
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        return moment + timedelta(days=1) if end and len(text) <= len("2026-08-01") else moment
    except (ValueError, OverflowError):
        raise TwiceError(
            f"{flag} {text!r} is not a date. Write it like 2026-08-01 or 2026-08-01T09:00Z."
        ) from None


def zone(name: str | None) -> tzinfo | None:
    if name is None:
        return None
    try:
        return UTC if name.upper() == "UTC" else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise TwiceError(f"--timezone {name!r} is not known. Use a name like Europe/Berlin or UTC.") from None
