"""Telling a file's format from its content, and opening it as a table of text."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from twice.errors import TwiceError
from twice.scorecard.engine import Engine, identifier, literal
from twice.scorecard.read import columns, delimited, documents, text
from twice.scorecard.read.source import BadValueError, Source
from twice.scorecard.read.spans import Traces


class Readings:
    """The ways to read one file: quickly if it is regular, and patiently, with line numbers, if not."""

    def __init__(self, engine: Engine, path: Path, chosen: Mapping[str, str]) -> None:
        self._engine, self._chosen = engine, chosen
        self._file = text.unpacked(engine, path)
        self._parquet = text.head(self._file).startswith(b"PAR1")
        if not self._parquet:
            self._file = text.in_utf8(engine, self._file, path)
            if not text.head(self._file, 1 << 16).strip():
                raise TwiceError(f"{path}: is empty. Export it again, or leave it out.")

    def quick(self) -> Source | None:
        if self._parquet:
            return None
        if documents.is_json(self._file):
            return documents.quick(self._engine, self._file)
        return delimited.quick(self._engine, self._file, delimited.find_header(self._file, self._chosen))

    def patient(self, traces: Traces) -> Source:
        if self._parquet:
            return _parquet(self._engine, self._file)
        if documents.is_json(self._file):
            return documents.patient(self._engine, self._file, self._chosen, traces)
        return delimited.patient(self._engine, self._file, delimited.find_header(self._file, self._chosen))


def _parquet(engine: Engine, path: Path) -> Source:
    names = {}
    for name, kind, *_ in engine.rows(f"describe from read_parquet({literal(path)})"):
        nested = kind.startswith(("STRUCT", "MAP"))
        names[name] = f"to_json({identifier(name)})::varchar" if nested else f"{identifier(name)}::varchar"
    return Source(f"read_parquet({literal(path)}, file_row_number=true)", names, "file_row_number + 1", "row")


def with_nested_columns(engine: Engine, source: Source, chosen: Mapping[str, str]) -> Source:
    """Add a column such as `properties.action` for each key of a column that holds objects."""
    mapped = {columns.squash(part) for column in chosen.values() for part in column.split(".")[:-1]}

    def expand(names: Mapping[str, str]) -> Iterator[tuple[str, str]]:
        for name, sql in names.items():
            yield name, sql
            if columns.squash(name.rpartition(".")[2]) in columns.CONTAINERS | mapped:
                yield from expand(_members(engine, source, name, sql))

    return replace(source, columns=dict(expand(source.columns)))


def _members(engine: Engine, source: Source, name: str, sql: str) -> dict[str, str]:
    value = f"case when starts_with(ltrim({sql}), '{{') then {sql} end"
    keys = f"case when json_valid({value}) then json_keys({value}) when {value} is not null then [null] end"
    found = engine.rows(
        f"select key, min(place) from (select unnest({keys}) as key, {source.place or 'null'} as place "
        f"from {source.table}) group by key order by key nulls first"
    )
    if found and found[0][0] is None:
        raise BadValueError(found[0][1], f"the value of {name} is not valid JSON. Correct it.")
    pointers = {key: "/" + key.replace("~", "~0").replace("/", "~1") for key, _ in found}
    return {f"{name}.{key}": f"json_extract_string({value}, {literal(at)})" for key, at in pointers.items()}
