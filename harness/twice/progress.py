"""Notices and progress. Both go to standard error, so that standard output holds results alone."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

QUIET_SECONDS = 10


_shown: ContextVar[bool | None] = ContextVar("shown", default=None)


def show_progress() -> None:
    """For the command line, which calls the API and still wants its notices."""
    _shown.set(True)


@contextmanager
def silent() -> Iterator[None]:
    token = _shown.set(bool(_shown.get()))
    try:
        yield
    finally:
        _shown.reset(token)


def notice(text: str) -> None:
    if _shown.get() is not False:
        print(text, file=sys.stderr, flush=True)


@contextmanager
def counting(label: str, total: int) -> Iterator[Callable[[], None]]:
    """Yield a function to call as each of `total` things ends: a bar on a terminal, else a line at times."""
    if _shown.get() is not False and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(label, total=total)
            yield lambda: bar.advance(task)
        return

    done, said = 0, time.monotonic()

    def advance() -> None:
        nonlocal done, said
        done += 1
        if time.monotonic() - said >= QUIET_SECONDS:
            said = time.monotonic()
            notice(f"{label}: {done} of {total}")

    yield advance
