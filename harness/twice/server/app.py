"""The fault server: one for all runs, each under a URL prefix of its own."""

import asyncio
import logging
import traceback
from functools import partial
from typing import Any

from aiohttp import http_parser, web, web_protocol

from twice.server import control
from twice.server.exchange import Answer, Exchange
from twice.server.links import LOOPBACK, Listener
from twice.server.model import serve_model
from twice.server.order import Order
from twice.server.run import Harness, Run
from twice.server.world import World, make_world
from twice.wire import wire_for

MAX_BODY_BYTES = 20_000_000
# The server's own timers run on the wall clock, so none may fire.
NEVER = 1e8


def _accept_what_providers_accept() -> None:
    """Some clients send `User-Agent` twice. aiohttp would refuse them before a handler could count it."""
    # Only the pure-Python parser's list of single headers can be changed.
    vars(web_protocol)["HttpRequestParser"] = http_parser.HttpRequestParserPy
    vars(http_parser)["SINGLETON_HEADERS"] = vars(http_parser).get("SINGLETON_HEADERS", set()) - {
        "user-agent"
    }


class FaultServer:
    """It must run on an `IdleLoop`."""

    def __init__(self, harness: Harness, port: int = 0) -> None:
        self._harness = harness
        self._listener = Listener(port)
        self._runs: dict[str, Run] = {}
        self._worlds: dict[str, World] = {}
        self._own_ports: dict[str, list[asyncio.Task[None]]] = {}

    async def start(self) -> int:
        """Returns the port of the control connections."""
        # A client that hangs up or speaks nonsense is what we are here to see, not an error of ours.
        logging.getLogger("aiohttp.server").disabled = True
        _accept_what_providers_accept()
        self._handler = web.Server(self._handle, access_log=None, keepalive_timeout=NEVER)
        self._http = await asyncio.get_running_loop().create_server(
            self._handler, sock=self._listener, backlog=4096
        )
        converse = partial(control.converse, self._runs, self._listener)
        self._control = await asyncio.start_server(converse, LOOPBACK, 0, backlog=1024, limit=2**24)
        port: int = self._control.sockets[0].getsockname()[1]
        return port

    async def stop(self) -> None:
        self._http.close()
        self._control.close()
        for run in self._runs.values():
            run.cancel()
        await self._handler.shutdown(0.1)

    def open(self, token: str, order: Order) -> tuple[Run, World]:
        """`token` is letters only: frameworks read error text, and it may hold the URL."""
        run = Run(token, f"http://{LOOPBACK}:{self._listener.port}/{token}", order, self._harness)
        self._runs[token], self._worlds[token] = run, make_world(run)
        self._own_ports[token] = [self._open_port(token, path) for path in self._worlds[token].mounts]
        return run, self._worlds[token]

    def _open_port(self, token: str, mount: str) -> asyncio.Task[None]:
        listener = self._listener.sibling()
        self._worlds[token].mounts[mount] = f"http://{LOOPBACK}:{listener.port}"

        async def handle(request: web.BaseRequest) -> web.StreamResponse:
            return await self._serve(request, token, mount + request.path, listener.port)

        async def listen() -> None:
            handler = web.Server(handle, access_log=None, keepalive_timeout=NEVER)
            server = await asyncio.get_running_loop().create_server(handler, sock=listener)
            try:
                await server.serve_forever()
            finally:
                self._listener.ports.discard(listener.port)

        return asyncio.ensure_future(listen())

    async def close(self, token: str) -> dict[str, Any]:
        run = self._runs[token]
        elapsed = round(run.clock.now, 3)
        await run.finish()
        del self._runs[token]
        for listening in self._own_ports.pop(token):
            listening.cancel()
        return {
            "journal": [event.model_dump(mode="json", exclude_none=True) for event in run.journal],
            "state": self._worlds.pop(token).state(),
            "spoiled": run.failure,
            "elapsed_s": elapsed,
        }

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        token, _, path = request.path.removeprefix("/").partition("/")
        return await self._serve(request, token, f"/{path}", self._listener.port)

    async def _serve(self, request: web.BaseRequest, token: str, path: str, port: int) -> web.StreamResponse:
        run, task = self._runs.get(token), asyncio.current_task()
        if run is None or task is None:
            return web.json_response({"error": {"message": "No run has this URL."}}, status=404)
        world = self._worlds[token]
        peer: Any = request.protocol.peername
        link = self._listener.links[peer[1], port]
        run.claim(link)
        run.tasks.add(task)
        try:
            body = await _read_body(request)
            exchange = Exchange(run, request, path, body or b"", link)
            await run.clock.catch_up()
            await _route(exchange, world, too_large=body is None)
            return exchange.response
        except Exception:
            run.spoil(f"the fault server failed: {traceback.format_exc(limit=-3)}")
            raise
        finally:
            run.tasks.discard(task)


async def _read_body(request: web.BaseRequest) -> bytes | None:
    """As much as arrived before the client hung up. None if it is over the limit."""
    if request.headers.get("expect", "").lower() == "100-continue" and request.transport:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    body, size = bytearray(), 0
    try:
        # A body over the limit is still read to its end, since the guest waits until every byte is.
        while chunk := await request.content.readany():
            size += len(chunk)
            if size <= MAX_BODY_BYTES:
                body += chunk
    except (ConnectionError, web.RequestPayloadError):
        pass
    return bytes(body) if size <= MAX_BODY_BYTES else None


async def _route(exchange: Exchange, world: World, *, too_large: bool) -> None:
    wire = wire_for(exchange.path) if exchange.method == "POST" else None
    if too_large:
        await exchange.arrive("model" if wire else "tool")
        exchange.send(Answer.of({"error": {"message": f"The limit is {MAX_BODY_BYTES:,} bytes."}}, 413))
    elif await world.serve(exchange):
        pass  # A world's routes come first: a user's service may have one named like a model's.
    elif wire:
        await serve_model(exchange, world, wire)
    else:
        await exchange.arrive(None)
        exchange.send(Answer.of({"error": {"message": "There is nothing at this path."}}, 404))
