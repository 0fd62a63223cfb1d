"""The warm start: a command's interpreter stops in `sitecustomize`, imports ahead, and forks for each life.

A fork returns from `sitecustomize`, so the interpreter itself starts the script, the module or `-c`, and ends
it. The zygote speaks JSON lines on its standard streams. The harness's half is `checker/warm.py`.
"""

from __future__ import annotations

import _thread
import atexit
import gc
import json
import os
import select
import stat
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from . import hook_ahead
from .hook_survey import package_of

PROTOCOL = 1
REAP_SECONDS = 0.005
SETTLE_SECONDS = 1
"""A thread that an import starts may be only a short errand."""


def _shared_descriptors() -> set[int]:
    """Forks would share each socket, pipe, event loop and place in a file."""
    found = set()
    for fd in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):
            if not stat.S_ISCHR(os.fstat(fd).st_mode):
                found.add(fd)
    return found


def _set(variables: dict[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


class _Preload:
    """Repeats a survey's imports, until one does what each life must do for itself.

    That import cannot be undone. So `give_up` is told the modules that came before it, for the next zygote.
    """

    def __init__(self, plan: dict[str, Any], give_up: Callable[[list[str], str], NoReturn]) -> None:
        self._plan, self._give_up = plan, give_up
        self._own, self._per_run = set(plan["own"]), set(plan["per_run"])
        self._importing = ""
        self._descriptors = _shared_descriptors()
        self._threads: dict[threading.Thread, list[str]] = {}

    def _finished(self) -> list[str]:
        """The modules so far, without the packages that are in the middle of an import."""
        frame: Any = sys._getframe()
        unfinished = {package_of(self._importing)}
        while frame:
            if frame.f_code.co_name == "<module>":
                unfinished.add(package_of(frame.f_globals.get("__name__", "")))
            frame = frame.f_back
        return [name for name in list(sys.modules) if package_of(name) not in unfinished]

    def _stop(self, what: str, sound: list[str] | None = None) -> NoReturn:
        self._give_up(sound or self._finished(), f"importing {self._importing} {what}")

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if name in self._own:
            self._stop(f"imports {name}")

    @contextmanager
    def _watching(self) -> Iterator[None]:
        environ: Any = type(os.environ)
        thread: Any = threading.Thread
        real_walk, real_read, real_start = environ.__iter__, environ.__getitem__, thread.start
        walkers: list[Any] = []

        # Many packages copy the whole environment. The guard refuses the addresses in it, should one be used.
        def walk(variables: Any) -> Any:
            walkers[:] = sys._getframe(1), sys._getframe(1).f_back
            return real_walk(variables)

        def read(variables: Any, name: Any) -> Any:
            asker = sys._getframe(1)
            if name in self._per_run and asker not in walkers and asker.f_code.co_name != "__contains__":
                self._stop(f"reads {name}")
            return real_read(variables, name)

        def start(one: threading.Thread) -> None:
            if self._importing:
                self._threads[one] = self._finished()
            real_start(one)

        environ.__iter__, environ.__getitem__, thread.start = walk, read, start
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            self._importing = ""
            sys.meta_path.remove(self)
            environ.__iter__, environ.__getitem__ = real_walk, real_read
            if thread.start is start:
                thread.start = real_start

    def _import(self, name: str) -> None:
        self._importing = name
        before = self._finished()
        try:
            __import__(name)
        except BaseException as error:
            self._stop(f"raises {type(error).__name__}", before)
        for thread, sound in list(self._threads.items()):
            thread.join(SETTLE_SECONDS)
            if thread.is_alive():
                self._stop("starts a thread", sound)
        if _thread._count():
            self._stop("starts a thread", before)
        if _shared_descriptors() - self._descriptors:
            self._stop("leaves a file or a socket open", before)

    def run(self) -> None:
        """Each import sees the variables that the agent had set by then. The agent will set them again."""
        wanted: dict[str, str | None] = {}
        undo: dict[str, str | None] = {}
        main = vars(sys.modules["__main__"])
        if self._plan["script"]:
            # python-dotenv looks in other places when it takes the process for an interactive one.
            main["__file__"] = sys.argv[0]
        with self._watching():
            for name, changes in self._plan["steps"]:
                wanted.update({key: value for key, value in changes.items() if key not in self._per_run})
                if name and name not in sys.modules:
                    differing = {key: value for key, value in wanted.items() if os.environ.get(key) != value}
                    undo = {**{key: os.environ.get(key) for key in differing}, **undo}
                    _set(differing)
                    self._import(name)
        main.pop("__file__", None)
        _set(undo)


class _Zygote:
    def __init__(self) -> None:
        self._lives: dict[int, str] = {}
        self._unread = b""
        self._loaded: dict[str, Any] = {}
        # Imports print too, so the protocol moves to descriptors of its own.
        self._orders, self._answers = os.dup(0), os.dup(1)
        self._redirect(0, os.devnull, os.O_RDONLY)
        os.dup2(2, 1)
        atexit.register(self._spare_modules)

    def _redirect(self, fd: int, path: str, flags: int) -> None:
        opened = os.open(path, flags)
        os.dup2(opened, fd)
        os.close(opened)

    def _spare_modules(self) -> None:
        """A life's last act. Taking apart what it shares with the zygote would copy every page."""
        hook_ahead.keep_for_ever(self._loaded)
        for name in self._loaded:
            sys.modules.pop(name, None)

    def _send(self, **message: Any) -> None:
        data = json.dumps({"v": PROTOCOL, **message}).encode() + b"\n"
        while data:
            data = data[os.write(self._answers, data) :]

    def _load(self, order: dict[str, Any]) -> None:
        def give_up(sound: list[str], why: str) -> NoReturn:
            self._send(op="done", id=order["id"], sound=sound, why=why)
            os._exit(0)

        before = set(sys.modules)
        # Collecting during the import only costs time, and later would touch every page that forks share.
        gc.disable()
        _Preload(order, give_up).run()
        hook_ahead.make(order["models"])
        self._loaded = {name: module for name, module in sys.modules.items() if name not in before}
        gc.freeze()
        gc.enable()
        sys.stdout.flush()
        self._send(op="done", id=order["id"])

    def _fork(self, order: dict[str, Any]) -> bool:
        """True in the new life."""
        with warnings.catch_warnings():
            # Python warns of native threads too, such as those of numpy, which come back after a fork.
            warnings.simplefilter("ignore", DeprecationWarning)
            pid = os.fork()
        if pid:
            self._lives[pid] = order["id"]
            return False
        os.setsid()
        # The harness may kill the session as soon as it has heard of it.
        self._send(op="done", id=order["id"], pid=os.getpid())
        os.close(self._orders)
        os.close(self._answers)
        self._redirect(1, order["stdout"], os.O_WRONLY)
        self._redirect(2, order["stderr"], os.O_WRONLY)
        _set(order["variables"])
        return True

    def _reap(self) -> None:
        for pid in list(self._lives):
            ended, status, spent = os.wait4(pid, os.WNOHANG)
            if ended:
                code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
                self._send(
                    op="ended", id=self._lives.pop(pid), status=code, cpu_s=spent.ru_utime + spent.ru_stime
                )

    def serve(self) -> None:
        while True:
            self._reap()
            if not select.select([self._orders], [], [], REAP_SECONDS if self._lives else None)[0]:
                continue
            data = os.read(self._orders, 1 << 20)
            if not data:
                self.leave()
            *lines, self._unread = (self._unread + data).split(b"\n")
            for order in map(json.loads, lines):
                if order["op"] == "load":
                    self._load(order)
                elif self._fork(order):
                    return

    def leave(self) -> NoReturn:
        for pid in self._lives:
            with suppress(OSError):
                os.killpg(pid, 9)
        os._exit(0)


def serve() -> None:
    """Returns only in a fork, which then has the environment and the output files of its life."""
    zygote, pid = _Zygote(), os.getpid()
    try:
        zygote.serve()
    except BaseException:
        # Python would only print an error from `sitecustomize`, and go on to run the agent.
        sys.excepthook(*sys.exc_info())
        if os.getpid() == pid:
            zygote.leave()
        os._exit(1)
