"""The server's connections, with the bytes read and written on each: what it and a guest agree on."""

import random
import socket
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

LOOPBACK = "127.0.0.1"

Ports = tuple[int, int]
"""The guest's port, then the server's."""


@dataclass(slots=True)
class Link:
    ports: Ports = (0, 0)
    run: str | None = None
    read: int = 0
    written: int = 0
    closed: bool = False
    on_clock: bool = False
    """A guest has told of it, so a wait on it can be skipped."""
    on_close: list[Callable[[], None]] = field(default_factory=list)


class CountingSocket(socket.socket):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.link = Link()

    def recv(self, *args: Any) -> bytes:
        data = super().recv(*args)
        self.link.read += len(data)
        return data

    def send(self, *args: Any) -> int:
        count = super().send(*args)
        self.link.written += count
        return count

    def sendmsg(self, *args: Any) -> int:
        count = super().sendmsg(*args)
        self.link.written += count
        return count

    def close(self) -> None:
        super().close()
        self.link.closed = True
        while self.link.on_close:
            self.link.on_close.pop()()


class Listener(socket.socket):
    """Closed links stay in `links` until their ports are used again, since a guest may yet ask about them."""

    def __init__(self, port: int = 0) -> None:
        super().__init__(proto=socket.IPPROTO_TCP)
        self.links: dict[Ports, Link] = {}
        self.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if port:
            self._listen_on(port)
        else:
            self._listen_on_harmless_port()
        self.port: int = self.getsockname()[1]
        self.ports = {self.port}
        """Its own, and its siblings'."""

    def sibling(self) -> "Listener":
        """A listener on another port, whose links are kept with these."""
        other = Listener()
        other.links = self.links
        self.ports.add(other.port)
        return other

    def _listen_on(self, port: int) -> None:
        self.bind((LOOPBACK, port))
        self.listen(4096)

    def _listen_on_harmless_port(self) -> None:
        # Frameworks search error text for statuses such as 429 and 500, and that text may hold the port.
        ports = [port for port in range(20000, 32768) if not {"4", "5"} & set(str(port))]
        *others, last = random.sample(ports, 100)
        for port in others:
            try:
                return self._listen_on(port)
            except OSError:
                continue
        return self._listen_on(last)

    def accept(self) -> tuple[socket.socket, Any]:
        plain, address = super().accept()
        counting = CountingSocket(plain.family, plain.type, plain.proto, plain.detach())
        counting.link.ports = (address[1], self.port)
        self.links[counting.link.ports] = counting.link
        return counting, address
