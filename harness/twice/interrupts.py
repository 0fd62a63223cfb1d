"""SIGTERM and SIGHUP stop a command as Ctrl-C does."""

import signal
from collections.abc import Callable
from contextvars import ContextVar
from types import FrameType

stop_gently: ContextVar[Callable[[], None] | None] = ContextVar("stop_gently", default=None)
"""How to stop the work at hand between two of its steps. A second signal does not wait for that."""


def _interrupt(number: int, frame: FrameType | None) -> None:
    # An event loop takes Ctrl-C between two of its steps, but a shell's background job ignores that signal.
    if callable(handler := signal.getsignal(signal.SIGINT)):
        handler(number, frame)
    elif stop := stop_gently.get():
        stop()
    else:
        raise KeyboardInterrupt


def stop_on_signals() -> None:
    for number in signal.Signals:
        # One that is ignored, as under nohup, stays so.
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
