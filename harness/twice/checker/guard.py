"""What keeps a command from other hosts: hooks for Python and Node, and a proxy that refuses the rest."""

import asyncio
import ipaddress
import json
import os
import re
import shutil
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from twice.errors import TwiceError
from twice.runtime.process import PACKAGE

LOCAL = ("127.0.0.1", "localhost", "::1")
PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")


def host_of(word: str) -> str:
    """The host of a name, an address or a URL, with or without a port. Empty if there is none."""
    word = word.strip()
    with suppress(ValueError):
        return str(ipaddress.ip_address(word))
    with suppress(ValueError):
        return (urlsplit(word if "://" in word else f"//{word}").hostname or "").rstrip(".")
    return ""


def allowed_host(word: str) -> str:
    if not re.fullmatch(r"[\w:][\w.:-]*", host := host_of(word)):
        raise TwiceError(f"--allow-host: {word!r:.60} is not one host. Give one such as test.example.com.")
    return host


def is_local(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def write_hooks(folder: Path) -> None:
    """The guest goes by another name, since the command may have its own `twice`."""
    shutil.copytree(PACKAGE / "guest", folder / "_twice_guest", ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "_twice_guest/__init__.py").write_text("")
    shutil.copy(PACKAGE / "guest/hook_site.py", folder / "sitecustomize.py")
    shutil.copy(PACKAGE / "checker/guard.cjs", folder)


def guard_variables(
    env: Mapping[str, str], hooks: Path, proxy: str, allowed: Sequence[str]
) -> dict[str, str]:
    proxies = dict.fromkeys(PROXY_VARIABLES, proxy) | {"no_proxy": ",".join([*LOCAL, *allowed])}
    require = f"--require {json.dumps(str(hooks / 'guard.cjs'), ensure_ascii=False)}"
    return {
        **proxies,
        **{name.upper(): value for name, value in proxies.items()},
        "PYTHONPATH": os.pathsep.join(filter(None, [str(hooks), env.get("PYTHONPATH")])),
        "NODE_OPTIONS": f"{require} {env.get('NODE_OPTIONS', '')}".strip(),
    }


@asynccontextmanager
async def refusing_proxy(refused: list[str]) -> AsyncIterator[str]:
    """Yields its URL. It adds each host that is asked for to `refused`."""

    async def refuse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, ValueError, IndexError, EOFError, asyncio.LimitOverrunError):
            head = await reader.readuntil(b"\r\n\r\n")
            refused.append(host := host_of(head.split()[1].decode()))
            body = f"twice allows no connection to {host}\n".encode()
            writer.write(b"HTTP/1.1 403 Forbidden\r\nconnection: close\r\n")
            writer.write(b"content-length: %d\r\n\r\n%b" % (len(body), body))
            writer.write_eof()
            # Closing with a body unread would reset the connection before the client has the reason.
            while await reader.read(1 << 16):
                pass
        writer.close()

    server = await asyncio.start_server(refuse, LOCAL[0], 0)
    try:
        yield f"http://{LOCAL[0]}:{server.sockets[0].getsockname()[1]}"
    finally:
        server.close()
