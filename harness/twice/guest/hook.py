"""The guard and the virtual clock, in each Python process of a command that `twice check` runs.

This is the user's own interpreter, from 3.7 on, so the clock's modules are imported only where they work.
"""

from __future__ import annotations

import _thread
import atexit
import gc
import json
import os
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from . import hook_imports, loopback

CLOCK_VERSIONS = ((3, 10), (3, 15))
PATIENT = ("sh", "dash", "bash", "zsh", "ksh", "ash", "make", "uv")
"""Programs that wait for a child for as long as it takes."""


def _tell(run: dict[str, Any], **note: Any) -> None:
    with suppress(OSError), open(run["notes"], "ab", buffering=0) as file:
        file.write(json.dumps(note).encode() + b"\n")


def _parent_and_program(pid: int) -> tuple[int, str]:
    if os.path.isdir("/proc/self"):
        with open(f"/proc/{pid}/stat", "rb") as file:
            return int(file.read().rpartition(b")")[2].split()[1]), os.readlink(f"/proc/{pid}/exe")
    with os.popen(f"ps -o ppid= -o comm= -p {pid}") as told:
        parent, program = told.read().strip().split(None, 1)
    return int(parent), program


def _is_timed_from_outside(harness: int) -> bool:
    """A parent may have a timeout on the real clock, which a child that skipped time would outrun."""
    pid = os.getppid()
    try:
        while pid != harness:
            pid, program = _parent_and_program(pid)
            if os.path.basename(program) not in PATIENT:
                return True
    except (OSError, ValueError):
        return True
    return False


def _can_have_clock() -> bool:
    oldest, newest = CLOCK_VERSIONS
    usual = sys.implementation.name == "cpython" and getattr(sys, "_is_gil_enabled", lambda: True)()
    return usual and oldest <= sys.version_info[:2] <= newest


class _Borrower:
    """It asks for the run's clock when the process first connects to the fault server.

    So neither imports nor a script's other uses of Python are on that clock.
    """

    def __init__(self, run: dict[str, Any]) -> None:
        from . import timekeeper, waits

        waits.install()
        self._run, self._pid = run, os.getpid()
        self._asking = _thread.allocate_lock()
        self._asked = False
        # At the cap the server has the command killed, so the timekeeper has nothing to do there.
        self._keeper = timekeeper.Timekeeper(lambda: None, self._fail)
        for name in ("connect", "connect_ex"):
            setattr(socket.socket, name, self._heard(getattr(socket.socket, name)))
        os.register_at_fork(after_in_child=self._forked)
        atexit.register(self._leave)

    def _heard(self, real: Callable[..., Any]) -> Callable[..., Any]:
        def connect(sock: socket.socket, address: Any) -> Any:
            if isinstance(address, tuple) and address[1] in self._run["ports"]:
                self._borrow()
            return real(sock, address)

        return connect

    def _borrow(self) -> None:
        from .blind import has_children

        if os.getpid() != self._pid:
            return
        # No time is skipped while a child lives, so the harness should choose shorter waits.
        if has_children():
            _tell(self._run, real_clock=True)
        with self._asking:
            if not self._asked:
                # Looking for garbage among all that was imported would be most of the exit's time.
                gc.freeze()
                run = self._run
                self._keeper.attach(run["control"], run["token"], run["cap_s"], borrow=True)
                self._asked = True

    def _forked(self) -> None:
        # A child that outlived us would keep the clock without moving it.
        if self._asked:
            self._keeper.line.close()

    def _fail(self, why: str) -> None:
        _tell(self._run, spoiled=f"{why.strip()}. Try --clock real")
        os._exit(1)

    def _leave(self) -> None:
        from .clock import CLOCK

        if os.getpid() != self._pid:
            return
        with suppress(OSError):
            self._keeper.finish()
        CLOCK.running = False
        CLOCK.thaw()
        if self._asked:
            self._keeper.line.close()
            _tell(self._run, waits=dict(self._keeper.real_waits))


def install() -> None:
    run = json.loads(os.environ["TWICE_RUN"])
    hook_imports.hasten(os.path.join(os.path.dirname(__file__), "bytecode"))
    if run["virtual"] and _can_have_clock() and not _is_timed_from_outside(run["harness"]):
        with suppress(ImportError):  # Some builds of Python have no ctypes.
            _Borrower(run)
    loopback.confine(run["allowed"], lambda host: _tell(run, refused=host))
