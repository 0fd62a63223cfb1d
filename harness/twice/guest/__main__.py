"""The guest: imports a subject once, and forks a process for each run that the harness orders.

It speaks JSON lines on its standard streams, and has one thread, so that a fork is safe.
"""

import gc
import json
import os
import select
import shutil
import subprocess
import sys
import tempfile
import threading
import traceback
from typing import Any, NoReturn

from . import adapter, processes
from .attempt import Attempt, prepare
from .clock import real_monotonic
from .watch import Watch

PROTOCOL = 1
CHECK_SECONDS = 0.1


class Guest:
    def __init__(self, adapter_path: str) -> None:
        self._adapter_path = adapter_path
        self._subject: adapter.Entries | None = None
        self._watches: dict[str, Watch] = {}
        self._streams: dict[int, Watch] = {}
        self._scratch: dict[str, str] = {}
        """Each run's folder, which its processes share."""
        self._unread = b""
        # The subject prints too, so the protocol moves to descriptors of its own.
        self._orders, self._answers = os.dup(0), os.dup(1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        processes.adopt_orphans()

    def _send(self, **message: Any) -> None:
        data = json.dumps({"v": PROTOCOL, **message}).encode() + b"\n"
        while data:
            data = data[os.write(self._answers, data) :]

    def _load(self, order: dict[str, Any]) -> dict[str, Any]:
        if order["fresh"] or not hasattr(os, "fork"):
            return {}
        prepare(virtual=order["virtual"])
        # Collecting during the import only costs time, and later would touch every page that forks share.
        gc.disable()
        try:
            subject = adapter.load(self._adapter_path, order["preload"])
        except adapter.BrokenAdapterError as error:
            return {"broken": str(error)}
        gc.freeze()
        gc.enable()
        sys.stdout.flush()
        # A fork would lose these threads, and the subject would not be the same without them.
        threads = [thread.name for thread in threading.enumerate() if thread is not threading.main_thread()]
        self._subject = None if threads else subject
        return {"threads": threads}

    def _fork(self, subject: adapter.Entries, order: dict[str, Any], reports: int, output: int) -> int:
        if pid := os.fork():
            return pid
        try:
            os.setsid()
            os.dup2(output, 1)
            os.dup2(output, 2)
            for fd in (output, self._orders, self._answers, *self._streams):
                os.close(fd)
            Attempt(order, reports).run(subject)
        except BaseException:
            traceback.print_exc()
        os._exit(1)

    def _spawn(self, order: dict[str, Any], reports: int, output: int) -> int:
        command = [sys.executable, "-m", f"{__package__}.attempt", self._adapter_path, str(reports)]
        with tempfile.TemporaryFile("w+") as file:
            json.dump(order, file)
            file.seek(0)
            child = subprocess.Popen(
                command, stdin=file, stdout=output, stderr=output, pass_fds=[reports], start_new_session=True
            )
        child.returncode = 0  # The watch reaps it, with its use of the processor.
        return child.pid

    def _start(self, order: dict[str, Any]) -> None:
        if order["run"] not in self._scratch:
            self._scratch[order["run"]] = tempfile.mkdtemp(prefix="run")
        order["scratch"] = self._scratch[order["run"]]
        (reports, their_reports), (output, their_output) = os.pipe(), os.pipe()
        launched = real_monotonic()
        if self._subject:
            pid = self._fork(self._subject, order, their_reports, their_output)
        else:
            pid = self._spawn(order, their_reports, their_output)
        os.close(their_reports)
        os.close(their_output)
        watch = self._watches[order["id"]] = Watch(order, pid, reports, output, launched)
        self._streams.update({reports: watch, output: watch})

    def _obey(self) -> bool:
        data = os.read(self._orders, 1 << 20)
        *lines, self._unread = (self._unread + data).split(b"\n")
        for order in map(json.loads, lines):
            if order["op"] == "load":
                self._send(op="done", id=order["id"], **self._load(order))
            elif order["op"] == "run":
                self._start(order)
            elif order["op"] == "forget":
                shutil.rmtree(self._scratch.pop(order["id"], ""), ignore_errors=True)
            elif watch := self._watches.get(order["id"]):
                watch.stop(order["ending"])
        return bool(data)

    def _reap(self, watch: Watch, *, block: bool) -> None:
        if (outcome := watch.reap(block=block)) is None:
            return
        del self._watches[watch.order["id"]]
        for fd in (watch.reports, watch.output):
            self._streams.pop(fd, None)
            os.close(fd)
        processes.kill_children(spare={other.pid for other in self._watches.values()})
        self._send(op="done", id=watch.order["id"], **outcome)

    def _check(self) -> None:
        for watch in list(self._watches.values()):
            rested = watch.resting
            watch.check()
            if watch.resting and not rested:
                self._send(op="resting", id=watch.order["id"])
            self._reap(watch, block=False)

    def _serve(self) -> None:
        checked = real_monotonic()
        while True:
            poller = select.poll()
            for fd in (self._orders, *self._streams):
                poller.register(fd, select.POLLIN)
            ready = [fd for fd, _ in poller.poll(CHECK_SECONDS * 1000 if self._watches else None)]
            for fd in ready:
                if (watch := self._streams.get(fd)) and not watch.read(fd):
                    del self._streams[fd]
                    if fd == watch.reports:
                        # It closes as the process ends. The kill is for a subject that closed it early.
                        watch.kill()
                        self._reap(watch, block=True)
            if self._orders in ready and not self._obey():
                return
            if real_monotonic() - checked >= CHECK_SECONDS:
                checked = real_monotonic()
                self._check()

    def serve(self) -> NoReturn:
        try:
            self._serve()
        except BaseException:
            traceback.print_exc()
            self._leave(1)
        self._leave(0)

    def _leave(self, status: int) -> NoReturn:
        for watch in self._watches.values():
            watch.kill()
        processes.kill_children()
        os._exit(status)


if __name__ == "__main__":
    Guest(sys.argv[1]).serve()
