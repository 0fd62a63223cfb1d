"""CSV and TSV: straight into DuckDB when the file is regular, else through Python's more patient reader."""

import csv
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from twice.scorecard.db import EventDb, literal, struct
from twice.scorecard.read import columns
from twice.scorecard.read.table import BadValueError, RawTable

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50
_MAX_CELL = 1 << 26


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str
    line: int
    padded: bool


def find_header(path: Path, chosen: Mapping[str, str]) -> Header:
    """The line and separator that give the most known column names. What is above it is a title."""
    csv.field_size_limit(_MAX_CELL)
    with path.open(encoding="utf-8") as file:
        lines = list(islice(file, _HEADER_WITHIN))
    best, most = Header([], ",", 1, False), (0, 0)
    for number, line in enumerate(lines, 1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
            known = len({cell for cell in cells if columns.is_known(cell, chosen)})
            # With nothing known, the first line that splits is the one whose names the error should list.
            score = (known, 0) if known > 1 else (0, len(cells) if number == 1 or most[1] < 2 else 0)
            if score > most:
                padded = f"{separator} " in line
                best, most = Header([cell.strip() for cell in cells], separator, number, padded), score
    seen = set()
    for name in best.names:
        if columns.is_known(name, chosen) and name.lower() in seen:
            raise BadValueError(best.line, f"two columns are named {name!r}. Rename or remove one.")
        seen.add(name.lower())
    return best


def quick(db: EventDb, path: Path, header: Header) -> RawTable | None:
    if header.padded:
        return None
    if header.line > 1:
        # DuckDB could skip the title itself, but it need not count a title's odd lines as we do.
        whole, path = path, db.scratch()
        with whole.open(encoding="utf-8") as source, path.open("w", encoding="utf-8", newline="") as target:
            target.writelines(islice(source, header.line - 1, None))
    table = _read_csv(path, header.separator, len(header.names), skip=1)
    return RawTable(table, _columns(header), point_is_decimal=header.separator == ",")


def patient(db: EventDb, path: Path, header: Header) -> RawTable:
    copy, width = db.scratch(), len(header.names)
    with copy.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(_rows(path, header))
    table = _read_csv(copy, ",", width + 1, skip=0, longest=max(2_000_000, _longest_row(copy)))
    place = f"c{width}::bigint"
    return RawTable(table, _columns(header), place, point_is_decimal=header.separator == ",")


def _columns(header: Header) -> dict[str, str]:
    return {name: f"c{index}" for index, name in enumerate(header.names) if name}


def _read_csv(path: Path, separator: str, width: int, skip: int, longest: int = 2_000_000) -> str:
    types = struct({f"c{index}": "varchar" for index in range(width)})
    return (
        f"read_csv({literal(path)}, auto_detect=false, header=false, skip={skip}, columns={types}, "
        f"delim={literal(separator)}, quote='\"', escape='\"', strict_mode=true, max_line_size={longest})"
    )


def _longest_row(path: Path) -> int:
    with path.open("rb") as file:
        return max(map(len, file), default=0) + 1


def _rows(path: Path, header: Header) -> Iterator[list[str]]:
    """Each row of data at the header's width, followed by its line number."""
    width = len(header.names)
    named = max((index + 1 for index, name in enumerate(header.names) if name), default=0)
    with path.open(encoding="utf-8") as file:
        lines = islice(file, header.line, None)
        reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
        line = header.line + 1
        try:
            for cells in reader:
                if not _is_filler(cells, header):
                    if len(cells) != width and (len(cells) < named or "".join(cells[width:]).strip()):
                        raise BadValueError(
                            line,
                            f"has {len(cells)} values where the header has {named}. Complete or remove the "
                            "line, and put quotes around any value that holds the separator.",
                        )
                    row = [cell.replace("\n", " ") for cell in cells[:width]]
                    yield [*row, *[""] * (width - len(row)), str(line)]
                line = header.line + reader.line_num + 1
        except csv.Error:
            raise BadValueError(line, "has a quote that is out of place or never closed. Fix it.") from None


def _is_filler(cells: list[str], header: Header) -> bool:
    """An empty row, a comment, a code fence, or the header again where exports were joined."""
    if len(cells) == 1 and cells[0].startswith(("```", "#")):
        return True
    if cells and cells[0].strip("\ufeff ") == header.names[0]:
        return [cell.strip("\ufeff ") for cell in cells] == header.names or not "".join(cells).strip()
    return not "".join(cells).strip()
