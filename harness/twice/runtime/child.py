"""A process on this machine, in its own session: Ctrl-C misses it, and all that it starts can be ended."""

import os
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from twice.runtime import reaper
from twice.runtime.base import Process
from twice.runtime.process import Tail
from twice.runtime.scratch import remove_folder

GRACE_SECONDS = 1.0


class Child:
    def __init__(
        self,
        command: Sequence[str],
        env: Mapping[str, str] | None,
        scratch: Path | None,
        stopped: Callable[[Process], None],
        cwd: Path | None = None,
    ) -> None:
        pipe = subprocess.PIPE
        self._popen = subprocess.Popen(
            command,
            env={**(os.environ if env is None else env), **reaper.mark()},
            cwd=scratch / "home" if scratch else cwd,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            start_new_session=True,
        )
        assert self._popen.stdin and self._popen.stdout and self._popen.stderr
        self._input, self._output, self._errors = self._popen.stdin, self._popen.stdout, self._popen.stderr
        self.pid = self._popen.pid
        self._scratch, self._stopped = scratch, stopped
        self._tail = Tail()
        self._stopping = threading.Lock()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._listener.start()
        self._watcher.start()

    def _listen(self) -> None:
        with self._errors:
            while chunk := os.read(self._errors.fileno(), 65536):
                self._tail.add(chunk)

    def _watch(self) -> None:
        """What it leaves behind would hold its pipes open, so that ends with it."""
        self._popen.wait()
        reaper.end_session(self.pid)
        if self._scratch:
            # Runs have sessions of their own, and a guest that was killed could not end them.
            reaper.end_heirs(f"PYTHONPATH={self._scratch}/code")

    def write(self, line: bytes) -> None:
        try:
            self._input.write(line)
            self._input.flush()
        except ValueError:
            raise BrokenPipeError("The process has been stopped.") from None

    def readline(self) -> bytes:
        try:
            return self._output.readline()
        except ValueError:
            return b""

    def last_words(self) -> str:
        # Its output closes a moment before its last error is read.
        self._listener.join(0.2)
        return str(self._tail)

    def _close_pipes(self) -> None:
        with suppress(OSError):
            self._input.close()
        self._watcher.join()
        self._output.close()

    def stop(self) -> None:
        with self._stopping:
            if not self._input.closed:
                # Closing a pipe waits for a thread that is blocked on it.
                threading.Thread(target=self._close_pipes, daemon=True).start()
            self._watcher.join(GRACE_SECONDS)
            self._popen.kill()
            self._watcher.join()
            if self._scratch:
                remove_folder(self._scratch)
        self._stopped(self)
