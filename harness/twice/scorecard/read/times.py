"""Timestamps as microseconds since 1970, UTC. DuckDB reads ISO 8601 and epochs, and Python the rest."""

import re
import unicodedata
import warnings
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from twice.scorecard.db import EventDb
from twice.scorecard.options import ScoreOptions
from twice.scorecard.read.table import BadValueError, shown

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# From 1990 to 2200. The range is narrow enough that a number's size tells its unit.
_EARLIEST, _LATEST = 631_152_000, 7_258_118_400
_ISO = r"(199|2[01]\d)\d-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?"
_NUMBER = r"\d{9,19}(\.\d+)?|\d\.\d{9,}[eE]\+?\d+"
_NUMERIC_DATE = re.compile(r"^(\d{1,2})[./-](\d{1,2})[./-](\d{4}|\d\d)(?!\d)")
_NAMED_ZONE = re.compile(r"[ \[]([A-Za-z]+/[\w/+-]+)\]?$")
# CST, IST and BST each name several zones, so they are refused.
_HOURS = {"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "EST": -5, "EDT": -4, "MST": -7, "MDT": -6}
_HOURS |= {"PST": -8, "PDT": -7, "UTC": 0, "GMT": 0, "Z": 0}


def quick_sql(text: str, options: ScoreOptions) -> str:
    """SQL for the time in `text`, or null where Python must look."""
    number = f"{text}::double"
    units = " ".join(
        f"when {number} between {_EARLIEST}e{power} and {_LATEST}e{power} then {number} * 1e{6 - power}"
        for power in (0, 3, 6, 9)
    )
    zone = r"(Z|[+-]\d\d(:?\d\d)?)" + ("?" if options.zone in (None, UTC) else "")
    return (
        f"case when {text} like '20__-__-__T__:__:__%Z' or regexp_full_match({text}, '{_ISO}{zone}') "
        f"then epoch_us(try_cast({text} as timestamptz)) "
        f"when regexp_full_match({text}, '{_NUMBER}') then (case {units} end)::bigint end"
    )


def zoneless_sql(text: str) -> str:
    # With `and`, DuckDB would run the pattern on every row.
    return f"case when ends_with({text}, 'Z') then false else regexp_full_match({text}, '{_ISO}') end"


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def moment_at(micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=micros)


def read_rest(db: EventDb, options: ScoreOptions) -> bool:
    """Fill in the times that DuckDB left in table `raw`. Return whether any had no zone."""
    rest = db.rows("select time_text, min(place) from raw where moment is null group by 1 order by 2, 1")
    if not rest:
        return False
    day_first = options.day_first if options.day_first is not None else _order([text for text, _ in rest])
    read, zoneless = [], False
    for text, place in rest:
        try:
            moment = parse_moment(text or "", day_first)
            if moment.tzinfo is None:
                moment, zoneless = _localise(moment, options.zone or UTC), True
        except ValueError as error:
            raise BadValueError(place, f"the timestamp {f'{shown(text)} ' if text else ''}{error}") from None
        read.append((text, microseconds(moment)))
    db.store("times", {"text": "varchar", "moment": "bigint"}, read)
    db.rows("update raw set moment = times.moment from times where time_text = times.text")
    return zoneless


def _order(texts: list[str | None]) -> bool | None:
    """Whether days come first, if the file's own dates settle it."""
    dates = [found for text in texts if (found := _NUMERIC_DATE.match((text or "").strip()))]
    day_first, month_first = (any(int(date[part]) > 12 for date in dates) for part in (1, 2))
    return day_first if day_first != month_first else None


def _localise(moment: datetime, zone: tzinfo) -> datetime:
    local = moment.replace(tzinfo=zone)
    if local.utcoffset() != local.replace(fold=1).utcoffset():
        raise ValueError(f"is ambiguous, as the clocks changed in {zone} then. Add its offset.")
    return local


def parse_moment(text: str, day_first: bool | None) -> datetime:
    """A ValueError's message completes the sentence "the timestamp ..."."""
    text = unicodedata.normalize("NFKC", text).strip().lstrip("'")
    if not text:
        raise ValueError("is empty. Give the event a time, or remove it.")
    if date := _NUMERIC_DATE.match(text):
        if day_first is None and int(date[1]) != int(date[2]):
            raise ValueError("is ambiguous: day or month could come first. Give --date-order dmy or mdy.")
        day, month = (date[1], date[2]) if day_first else (date[2], date[1])
        year = date[3] if len(date[3]) == 4 else f"20{date[3]}"
        text = f"{year}-{month:0>2}-{day:0>2}{text[date.end() :]}"
    try:
        moment = _parse(text)
        if 1990 <= moment.year < 2200:
            return moment
    except (ValueError, ArithmeticError, LookupError, OSError, Warning):
        pass
    raise ValueError(
        "is not a time that can be read. Write it like 2026-08-01T09:30:00Z, or in epoch seconds."
    )


def _parse(text: str) -> datetime:
    if re.fullmatch(_NUMBER, number := re.sub(r"(?<=\d{9}),(?=\d+$)", ".", text)):
        seconds = [float(number) / 10**power for power in (0, 3, 6, 9)]
        if fitting := [value for value in seconds if _EARLIEST <= value <= _LATEST]:
            return datetime.fromtimestamp(fitting[0], UTC)
    if named := _NAMED_ZONE.search(text):
        moment = _parse(text[: named.start()])
        return moment if moment.tzinfo else _localise(moment, ZoneInfo(named[1]))
    # In "GMT+2" people mean ahead of UTC, where dateutil follows POSIX and means behind.
    text = re.sub(r"(?:GMT|UTC) ?(?=[+-]\d)| \([A-Za-z ]+\)$", "", text)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return _parse_words(text)


def _parse_words(text: str) -> datetime:
    from dateutil import parser

    def zone(name: str | None, offset: int | None) -> tzinfo | None:
        if offset is None and name is not None:
            offset = _HOURS[name.upper()] * 3600
        return None if offset is None else timezone(timedelta(seconds=offset))

    year_first = re.match(r"(\d{4})[./-](\d{1,2})[./-](\d{1,2})", text)
    if not (year_first or (re.search(r"[A-Za-z]{3}", text) and re.search(r"\b\d{4}\b", text))):
        raise ValueError(text)
    with warnings.catch_warnings(action="error"):
        # Parsed against two defaults, so that a missing day, month or year shows and is not filled in.
        one, other = (parser.parse(text, default=datetime(2000 + n, n, n), tzinfos=zone) for n in (1, 3))
    if one != other or (year_first and one.month != int(year_first[2])):
        raise ValueError(text)
    return one
