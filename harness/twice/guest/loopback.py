"""Keeps a Python subject on this machine: a connection to any other host is refused before it is made."""

# `twice check` loads this in the user's own Python, from 3.7 on.
from __future__ import annotations

import errno
import ipaddress
import socket
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

HOST_NAME = "api.twice.test"
"""It leads to this machine, and is never looked up. Some frameworks give a local address longer timeouts."""


def _address(host: Any) -> Any:
    return "127.0.0.1" if host in (HOST_NAME, HOST_NAME.encode()) else host


def _is_local(host: str) -> bool:
    with suppress(ValueError):
        address = ipaddress.ip_address(host.partition("%")[0])
        address = getattr(address, "ipv4_mapped", None) or address
        return address.is_loopback or address.is_unspecified
    return host in ("", "localhost")


def confine(allowed: Iterable[str] = (), on_refusal: Callable[[str], None] = lambda host: None) -> None:
    hosts = {host.lower() for host in allowed}
    own_name = socket.gethostname()

    def check(host: Any) -> str:
        name = (host.decode() if isinstance(host, bytes) else host or "").lower().rstrip(".")
        if not _is_local(name) and name not in hosts:
            on_refusal(name)
            raise OSError(errno.ENETUNREACH, f"twice allows no connection to {name}")
        return name

    def looking_up(real: Callable[..., Any], addresses: Callable[[Any], Iterable[Any]]) -> Callable[..., Any]:
        def look_up(host: Any, *args: Any, **kwargs: Any) -> Any:
            host = _address(host)
            # Libraries look up this machine's name to label their logs. Connecting to it is still checked.
            name = None if host == own_name else check(host)
            found = real(host, *args, **kwargs)
            if name in hosts:
                hosts.update(map(str, addresses(found)))
            return found

        return look_up

    def guarded(real: Callable[..., Any]) -> Callable[..., Any]:
        def method(self: socket.socket, *args: Any) -> Any:
            if self.family in (socket.AF_INET, socket.AF_INET6) and args:
                address = args[-1]
                if isinstance(address, tuple) and len(address) > 1 and isinstance(address[1], int):
                    args = (*args[:-1], (_address(address[0]), *address[1:]))
                    check(args[-1][0])
            return real(self, *args)

        return method

    vars(socket).update(
        getaddrinfo=looking_up(socket.getaddrinfo, lambda found: [entry[4][0] for entry in found]),
        gethostbyname=looking_up(socket.gethostbyname, lambda found: [found]),
        gethostbyname_ex=looking_up(socket.gethostbyname_ex, lambda found: found[2]),
    )
    for name in ("connect", "connect_ex", "sendto", "sendmsg"):
        if hasattr(socket.socket, name):
            setattr(socket.socket, name, guarded(getattr(socket.socket, name)))
