"""A confined container, spoken to over its attached streams."""

import io
import socket
import struct
import tarfile
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from docker.errors import APIError, DockerException
from requests import RequestException

from twice.runtime.base import Process
from twice.runtime.docker.engine import Engine, explained
from twice.runtime.docker.layer import INTERPRETER
from twice.runtime.process import Tail

PIDS_LIMIT = 4096
TMP_MB = 1024

_BOOTSTRAP = Path(__file__).with_name("bootstrap.py")
_FRAME = struct.Struct(">BxxxL")
_STDOUT = 1


@dataclass(frozen=True)
class Launch:
    image: str
    arguments: Sequence[str]
    """For Python."""
    files: Mapping[str, Path]
    """What to unpack into /tmp, by its name there."""
    env: Mapping[str, str]
    network: str
    memory_mb: int
    labels: Mapping[str, str]


def _pack(files: Mapping[str, Path]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, path in files.items():
            content = path.read_bytes()
            info = tarfile.TarInfo(name)
            info.size, info.mode = len(content), 0o755
            tar.addfile(info, io.BytesIO(content))
    return packed.tell().to_bytes(8, "big") + packed.getvalue()


def create_confined(
    engine: Engine,
    image: str,
    network: str,
    memory_mb: int,
    labels: Mapping[str, str],
    host: Mapping[str, Any],
    **settings: Any,
) -> str:
    """Returns its id. `host` and `settings` are further arguments, as the docker package names them."""
    confinement = engine.api.create_host_config(
        network_mode=network,
        init=True,
        mem_limit=f"{memory_mb}m",
        memswap_limit=f"{memory_mb}m",
        pids_limit=PIDS_LIMIT,
        cap_drop=["ALL"],
        security_opt=["no-new-privileges"],
        # The streams carry prompts and replies, which the engine is not to keep.
        log_config={"type": "none"},
        **host,
    )
    return engine.create(image, labels, host_config=confinement, **settings)


def _create(engine: Engine, launch: Launch) -> str:
    tmpfs = {"/tmp": f"rw,exec,nosuid,nodev,mode=1777,size={TMP_MB}m"}
    # With its input open and no `detach`, the engine closes that input when our connection ends.
    return create_confined(
        engine,
        launch.image,
        launch.network,
        launch.memory_mb,
        launch.labels,
        {"auto_remove": True, "read_only": True, "tmpfs": tmpfs},
        entrypoint=[INTERPRETER, "-I", "-c", _BOOTSTRAP.read_text(encoding="utf-8")],
        command=list(launch.arguments),
        stdin_open=True,
        environment=dict(launch.env),
    )


class Container:
    def __init__(self, engine: Engine, launch: Launch, stopped: Callable[[Process], None]) -> None:
        self._api, self._stopped = engine.api, stopped
        self._tail = Tail()
        self._stopping, self._writing = threading.Lock(), threading.Lock()
        self._removed = False
        self._output = _Output()
        self._lines = io.BufferedReader(self._output)
        code = _pack(launch.files)
        with explained("start a container"):
            self.id = _create(engine, launch)
            try:
                streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
                self._attached: Any = self._api.attach_socket(self.id, params=streams)
                self._socket = getattr(self._attached, "_sock", self._attached)
                self._socket.settimeout(None)
                self._listener = threading.Thread(target=self._listen, daemon=True)
                self._listener.start()
                self._api.start(self.id)
            except BaseException:
                self._remove()
                raise
        # If it has died already, the first read says so.
        with suppress(OSError):
            self.write(code)

    def _receive(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (chunk := self._socket.recv(size - len(data))):
                raise EOFError
            data += chunk
        return data

    def _listen(self) -> None:
        """The engine sends both streams down one connection, in frames."""
        with suppress(EOFError, OSError):
            while True:
                stream, size = _FRAME.unpack(self._receive(_FRAME.size))
                (self._output if stream == _STDOUT else self._tail).add(self._receive(size))
        self._output.end()

    def write(self, line: bytes) -> None:
        with self._writing:
            if not self._listener.is_alive():
                raise BrokenPipeError("The container has ended.")
            self._socket.sendall(line)

    def readline(self) -> bytes:
        return self._lines.readline()

    def last_words(self) -> str:
        return str(self._tail)

    def _remove(self) -> None:
        with suppress(DockerException, RequestException):
            try:
                self._api.remove_container(self.id, force=True)
            except APIError:
                # The engine is removing it already.
                self._api.wait(self.id, timeout=30, condition="removed")

    def stop(self) -> None:
        with self._stopping:
            if not self._removed:
                self._output.end()
                with suppress(OSError):
                    self._socket.shutdown(socket.SHUT_RDWR)
                self._remove()
                self._listener.join(5)
                self._attached.close()
                self._socket.close()
                self._removed = True
        self._stopped(self)


class _Output(io.RawIOBase):
    """A pipe from the listener to the reader. It is bounded, so a flood waits and fills no memory."""

    LIMIT = 1 << 22

    def __init__(self) -> None:
        self._bytes = bytearray()
        self._ended = False
        self._changed = threading.Condition()

    def add(self, chunk: bytes) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._ended or len(self._bytes) < self.LIMIT)
            self._bytes += chunk
            self._changed.notify_all()

    def end(self) -> None:
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with self._changed:
            self._changed.wait_for(lambda: self._ended or self._bytes)
            size = min(len(buffer), len(self._bytes))
            buffer[:size] = self._bytes[:size]
            del self._bytes[:size]
            self._changed.notify_all()
        return size
