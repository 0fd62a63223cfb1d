"""The reasons why the clock may not jump although every thread that it knows is waiting."""

import _socket
import _thread
import gc
import os
import select
import signal
import socket
import stat
import sys
import threading
from contextlib import suppress

from .clock import CLOCK, Wait
from .sockets import LEDGER

IN_FLIGHT = "bytes on their way"


def has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    except AttributeError:
        return "subprocess" in sys.modules and any(type(o).__name__ == "Popen" for o in gc.get_objects())
    return True


def _native_thread_runs(waits: list[Wait]) -> bool:
    known = {wait.native_id for wait in waits} | {_thread.get_native_id()}
    with suppress(OSError):
        for task in os.listdir("/proc/self/task"):
            if int(task) not in known:
                with open(f"/proc/self/task/{task}/stat", "rb") as file:
                    if file.read().rpartition(b")")[2].split()[0] in (b"R", b"D"):
                        return True
    return False


def _is_private(fd: int) -> bool:
    """Whether only this process can make the descriptor ready: a listener, a socket pair or a pipe."""
    if not stat.S_ISSOCK(os.fstat(fd).st_mode):
        return fd > 2
    sock = _socket.socket(fileno=fd)
    try:
        if sock.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN):
            return True
        return sock.family == socket.AF_UNIX and not sock.getsockname() and not sock.getpeername()
    finally:
        sock.detach()


def _descriptor_reason(fd: int, events: int) -> str | None:
    link = LEDGER.by_fd.get(fd)
    if link and not link.closed:
        peer = LEDGER.links.get(link.ports[::-1])
        other_end = (peer.sent, peer.closed) if peer else link.at_server
        if other_end:
            coming = other_end[0] > link.received or other_end[1]
            return IN_FLIGHT if coming and events & select.POLLIN else None
    with suppress(OSError):
        if _is_private(fd):
            return None
    return "a connection to another process"


def reason_not_to_jump(waits: list[Wait]) -> str | None:
    if has_children():
        return "a subprocess"
    if signal.getitimer(signal.ITIMER_REAL)[0]:
        return "an alarm signal"
    for wait in waits:
        for fd, events in wait.watched:
            if reason := _descriptor_reason(fd, events):
                return reason
    return "a native thread" if _native_thread_runs(waits) else None


def where_blocked() -> str:
    """The function in which a thread sits without waiting on the clock."""
    waiting = {wait.thread for wait in CLOCK.waits} | {CLOCK.keeper}
    # A collection inside `_current_frames` deadlocks some releases of Python 3.11.
    collecting = gc.isenabled()
    gc.disable()
    frames = sys._current_frames()
    if collecting:
        gc.enable()
    main = threading.main_thread().ident
    for thread in sorted(frames.keys() - waiting, key=lambda thread: thread == main):
        frame = frames[thread]
        return f"a wait in {frame.f_globals.get('__name__')}.{frame.f_code.co_name}"
    return "a wait in native code"
