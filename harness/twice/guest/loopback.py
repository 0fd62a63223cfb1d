"""Keeps a Python subject on this machine: a connection to any other host is refused before it is made."""

import errno
import ipaddress
import socket
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any


def _is_local(host: str) -> bool:
    with suppress(ValueError):
        address = ipaddress.ip_address(host.partition("%")[0])
        address = getattr(address, "ipv4_mapped", None) or address
        return address.is_loopback or address.is_unspecified
    return host in ("", "localhost")


def confine(allowed: Iterable[str] = (), on_refusal: Callable[[str], None] = lambda host: None) -> None:
    hosts = {host.lower() for host in allowed}

    def check(host: Any) -> str:
        name = (host.decode() if isinstance(host, bytes) else host or "").lower().rstrip(".")
        if not _is_local(name) and name not in hosts:
            on_refusal(name)
            raise OSError(errno.ENETUNREACH, f"twice allows no connection to {name}")
        return name

    real_getaddrinfo, real_gethostbyname = socket.getaddrinfo, socket.gethostbyname

    def getaddrinfo(host: Any, *args: Any, **kwargs: Any) -> Any:
        name = check(host)
        found = real_getaddrinfo(host, *args, **kwargs)
        if name in hosts:
            hosts.update(str(entry[4][0]) for entry in found)
        return found

    def gethostbyname(host: str) -> str:
        name, address = check(host), real_gethostbyname(host)
        if name in hosts:
            hosts.add(address)
        return address

    def guarded(real: Callable[..., Any]) -> Callable[..., Any]:
        def method(self: socket.socket, *args: Any) -> Any:
            if self.family in (socket.AF_INET, socket.AF_INET6) and args and isinstance(args[-1], tuple):
                check(args[-1][0])
            return real(self, *args)

        return method

    vars(socket).update(getaddrinfo=getaddrinfo, gethostbyname=gethostbyname)
    for name in ("connect", "connect_ex", "sendto"):
        setattr(socket.socket, name, guarded(getattr(socket.socket, name)))
