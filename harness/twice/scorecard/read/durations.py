"""Durations in milliseconds. DuckDB reads plain numbers, and Python those with commas, spaces or units."""

import re
import unicodedata

from twice.scorecard.db import EventDb
from twice.scorecard.options import ScoreOptions
from twice.scorecard.read.table import BadValueError, RawTable, shown
from twice.scorecard.vocabulary import tidy

_PLAIN = r"\d{1,12}(\.\d+)?"
_EITHER = r"[1-9]\d{0,2}[.,]\d{3}"
"""1,234 and 1.234: thousands, or a fraction."""
_UNITS = {"ms": 1, "msec": 1, "millisecond": 1, "s": 1000, "sec": 1000, "second": 1000, "min": 60_000}
_UNITS |= {f"{unit}s": scale for unit, scale in _UNITS.items() if len(unit) > 2}
_WITH_UNIT = re.compile(rf"\+?(.*?)({'|'.join(_UNITS)})?")
_LONGEST_MS = 1e15


def quick_sql(text: str, scale: int) -> str:
    """SQL for the duration in `text`, or null where Python must look."""
    return f"case when regexp_full_match({text}, '{_PLAIN}') then {text}::double * {scale} end"


def read_rest(db: EventDb, source: RawTable, scale: int, options: ScoreOptions) -> None:
    """Fill in the durations that DuckDB left in table `raw`, and correct those whose point was thousands."""
    select = "select duration_text, min(place) from raw where {} group by 1 order by 2, 1"
    rest = db.rows(select.format("duration is null and duration_text <> ''"))
    pointed = "duration is not null and contains(duration_text, '.')"
    doubtful = f"regexp_full_match(duration_text, '{_EITHER}')"
    mark = options.decimal_mark
    if mark is None and (rest or not source.point_is_decimal):
        marks = {_decimal_mark(_split(text)[0]) for text, _ in rest} - {None}
        if db.rows(f"select 1 from raw where {pointed} and not {doubtful} limit 1"):
            marks.add(".")
        if len(marks) == 1:
            mark = marks.pop()
        elif marks or not source.point_is_decimal:
            rest += db.rows(select.format(f"{pointed} and {doubtful}"))
    if mark == ",":
        rest += db.rows(select.format(f"{pointed} and {doubtful}"))
    read = []
    for text, place in rest:
        try:
            read.append((text, _milliseconds(text, mark, scale, source.point_is_decimal)))
        except ValueError as error:
            raise BadValueError(place, f"the duration {shown(text)} {error}") from None
    if read:
        db.store("durations", {"text": "varchar", "ms": "double"}, read)
        db.rows("update raw set duration = ms from durations where duration_text = durations.text")


def _split(text: str) -> tuple[str, str | None]:
    """The number, and its unit if it has one."""
    bare = re.sub(r"[\s'\u2019]", "", unicodedata.normalize("NFKC", tidy(text)).lower())
    found = _WITH_UNIT.fullmatch(bare)
    return (found[1], found[2]) if found else (bare, None)


def _decimal_mark(number: str) -> str | None:
    """The decimal mark that this number proves, if any."""
    marks = re.findall(r"[.,]", number)
    if not marks or re.fullmatch(_EITHER, number):
        return None
    if marks.count(marks[-1]) > 1:
        return "," if marks[-1] == "." else "."
    return str(marks[-1])


def _milliseconds(text: str, file_mark: str | None, scale: int, point_is_decimal: bool) -> float | None:
    if not tidy(text):
        return None
    number, unit = _split(text)
    mark = _decimal_mark(number) or file_mark
    if mark is None and re.fullmatch(_EITHER, number) and ("," in number or not point_is_decimal):
        raise ValueError("is ambiguous: it could be thousands or a fraction. Give --decimal comma or point.")
    if mark == ",":
        number = number.translate(str.maketrans(",.", ".,"))
    if re.fullmatch(r"(\d*|\d{1,3}(,\d{2,3})*,\d{3})(\.\d*)?(e[+-]?\d+)?", number) and re.match(
        r"\.?\d", number
    ):
        value = float(number.replace(",", "")) * (_UNITS[unit] if unit else scale)
        if value < _LONGEST_MS:
            return value
    raise ValueError("is not a number from zero up. Correct it, or leave it empty.")
