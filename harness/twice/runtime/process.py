"""What the processes of both runtimes share: their environment, their last words, and their ending."""

import threading
from collections.abc import Callable
from pathlib import Path

import twice
from twice.errors import InconclusiveError
from twice.runtime.base import Process

PACKAGE = Path(twice.__file__).resolve().parent
GUEST_CODE = ("__init__.py", "guest")
"""All that a guest needs of our package."""

_THREAD_POOLS = ("OMP", "OPENBLAS", "MKL", "NUMEXPR", "RAYON")
_TAIL_BYTES = 8192


def clean_environment(*, path: str, home: str, tmp: str, code: str) -> dict[str, str]:
    # Native thread pools do not survive a fork, and each thread reserves memory.
    return {f"{pool}_NUM_THREADS": "1" for pool in _THREAD_POOLS} | {
        "VECLIB_MAXIMUM_THREADS": "1",
        "PATH": path,
        "HOME": home,
        "USER": "twice",
        "TMPDIR": tmp,
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "PYTHONPATH": code,
        "PYTHONUTF8": "1",
        "PYTHONNOUSERSITE": "1",
        # Some packages search upwards from their own folder for a .env, and would find the user's.
        "PYTHON_DOTENV_DISABLED": "1",
        # A guest has only loopback, and parsing the usual authorities can take half of a run.
        # Some packages refuse an empty file, so this one has a certificate whose key was never kept.
        "SSL_CERT_FILE": f"{code}/twice/guest/nobody.pem",
    }


class Tail:
    """The end of a stream, however much is written to it."""

    def __init__(self) -> None:
        self._bytes = b""

    def add(self, chunk: bytes) -> None:
        self._bytes = (self._bytes + chunk)[-_TAIL_BYTES:]

    def __str__(self) -> str:
        return self._bytes.decode(errors="replace").strip()


class Running:
    """The processes that a runtime has started and not yet stopped."""

    def __init__(self) -> None:
        self._processes: set[Process] = set()
        self._starting = 0
        self._closed = False
        self._changed = threading.Condition()

    def start(self, make: Callable[[Callable[[Process], None]], Process]) -> Process:
        """`make` is given the function that its process calls once it has stopped."""
        with self._changed:
            if self._closed:
                raise InconclusiveError("The runtime is closed.")
            self._starting += 1
        try:
            process = make(self._forget)
            with self._changed:
                self._processes.add(process)
            return process
        finally:
            with self._changed:
                self._starting -= 1
                self._changed.notify_all()

    def _forget(self, process: Process) -> None:
        with self._changed:
            self._processes.discard(process)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.wait_for(lambda: not self._starting)
            stopping = [threading.Thread(target=process.stop) for process in self._processes]
        for thread in stopping:
            thread.start()
        for thread in stopping:
            thread.join()
