"""The DuckDB database that holds one scorecard's events, and a private folder for its working files."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import duckdb

from twice.errors import TwiceError
from twice.runtime.scratch import temporary_folder


def literal(text: object) -> str:
    """Text as SQL. Bound parameters would import pandas, which costs more than reading a small file."""
    return "'" + str(text).replace("'", "''").replace("\0", "") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class EventDb:
    def __init__(self, connection: duckdb.DuckDBPyConnection, folder: Path) -> None:
        self._connection = connection
        self._folder = folder
        self._numbers = count()

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        try:
            return self._connection.execute(sql).fetchall()
        except RuntimeError as error:
            if isinstance(error.__cause__, KeyboardInterrupt) or "interrupted" in str(error):
                raise KeyboardInterrupt from None
            raise

    def row(self, sql: str) -> tuple[Any, ...]:
        return self.rows(sql)[0]

    def scratch(self) -> Path:
        """A new path in the private folder."""
        return self._folder / f"file{next(self._numbers)}"

    def store(self, table: str, columns: Mapping[str, str], rows: Iterable[Sequence[object]]) -> None:
        """Make a table of Python's rows. They go through a file, since inserts take a millisecond each."""
        path = self.scratch()
        with path.open("w", encoding="ascii") as file:
            file.writelines(json.dumps(dict(zip(columns, row, strict=True))) + "\n" for row in rows)
        self.rows(
            f"create or replace table {table} as "
            f"from read_json({literal(path)}, format='newline_delimited', columns={struct(columns)})"
        )
        path.unlink()


def struct(types: Mapping[str, str]) -> str:
    return "{" + ", ".join(f"{literal(name)}: '{kind}'" for name, kind in types.items()) + "}"


@contextmanager
def open_db() -> Iterator[EventDb]:
    with temporary_folder() as folder:
        # JSON, Parquet and time zones are built into the wheel, so nothing ever needs fetching.
        connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "preserve_insertion_order": False,
                "temp_directory": f"{folder}/spill",
            }
        )
        try:
            connection.execute("set TimeZone = 'UTC'; set Calendar = 'gregorian'")
            connection.execute("set enable_progress_bar = false")
            yield EventDb(connection, folder)
        except duckdb.OutOfMemoryException:
            raise TwiceError("the events do not fit in memory. Score a shorter period at a time.") from None
        finally:
            connection.close()
