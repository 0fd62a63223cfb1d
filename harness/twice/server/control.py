"""The server's half of the agreement on virtual time. The guest's half is `guest/timekeeper.py`.

A guest opens with `{"run", "epoch"}`. Each later line is its time and, for each connection, the ports,
the bytes sent and whether it is closed. The answer is the server's earliest deadline and the same facts
about the server's ends. The guest's clock stands still in between.
"""

import asyncio
import json
import math
from collections.abc import Mapping
from functools import partial

from twice.server.links import Listener
from twice.server.loop import idle
from twice.server.run import Run

Claim = tuple[int, int, int, bool]


def _has_read(run: Run, listener: Listener, claims: list[Claim]) -> bool:
    for guest_port, server_port, sent, closed in claims:
        ports = (guest_port, server_port)
        link = run.links.get(ports)
        if server_port == listener.port:
            link = listener.links.get(ports)
            if link is None or link.run not in (None, run.token):
                if closed and not sent:
                    continue
                return False
            run.claim(link)
        if link and not link.closed and (closed or link.read < sent):
            return False
    return True


async def converse(
    runs: Mapping[str, Run], listener: Listener, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    try:
        hello = json.loads(await reader.readline())
        run = runs[hello["run"]]
        run.clock.begin(hello["epoch"])
        writer.write(b"{}\n")
        while line := await reader.readline():
            message = json.loads(line)
            has_read = partial(_has_read, run, listener, message["links"])
            await idle(lambda: run.over or has_read())  # noqa: B023
            await run.clock.advance(message["t"])
            if run.halted:
                # With no answer the guest's clock stands still until the harness ends it.
                continue
            deadline = run.clock.deadline
            links = [(*link.ports, link.written, link.closed) for link in run.links.values()]
            run.links = {ports: link for ports, link in run.links.items() if not link.closed}
            answer = {"deadline": None if math.isinf(deadline) else deadline, "links": links}
            writer.write(json.dumps(answer).encode() + b"\n")
    except (ValueError, KeyError, ConnectionError):
        pass
    finally:
        writer.close()
