"""The world `standin`: it answers any request that a user's tools make, and counts each write."""

import base64
import time
from dataclasses import replace
from typing import Any

from twice.records.model import Event
from twice.server.deliver import deliver
from twice.server.exchange import Answer, Exchange
from twice.server.links import Link
from twice.server.run import Run
from twice.server.scripts import Turn
from twice.server.tool import ToolResponder
from twice.server.world import World
from twice.spec.markers import SUCCESS
from twice.spec.service import Route, StandIn
from twice.wire.conversation import Conversation, Reply
from twice.worlds.standin.model import ScriptedModel
from twice.worlds.standin.setup import READS, Setup, route_of

KEY_HEADERS = ("idempotency-key", "x-idempotency-key")
REPLAYED = "idempotent-replayed"
FIRST_ID = 1001


def _key(exchange: Exchange) -> str | None:
    return next((exchange.headers[name] for name in KEY_HEADERS if exchange.headers.get(name)), None)


class StandIns(World):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        assert isinstance(run.case.world_setup, Setup)
        self._setup = run.case.world_setup
        self._services = {f"/{service.variable}": service for service in self._setup.services}
        self.mounts = dict.fromkeys(self._services, "")
        self._model = ScriptedModel(run, self._setup)
        self._links: list[Link] = []
        self._to_kill = self._setup.kill
        run.watch = self._watch

    def offer(self) -> dict[str, Any]:
        return {"services": {self._services[mount].variable: url for mount, url in self.mounts.items()}}

    def state(self) -> dict[str, Any]:
        real = {} if all(link.on_clock for link in self._links) else {"real_clock": True}
        return self._model.seen().model_dump(mode="json", exclude_unset=True) | real

    def after_tool(self, asked: Conversation) -> bool:
        return self._model.after_tool(asked)

    def script(self, turn: Turn) -> Reply:
        return self._model.reply(turn)

    def _watch(self, event: Event) -> None:
        if self._to_kill and event.fault is not None and self.run.case.faults[event.fault].on == "model":
            self.run.spawn(self._kill(event.request))

    async def _kill(self, request: int | None) -> None:
        self._to_kill = False
        self.run.note("note", request=request, detail={"killed": True})
        await self.run.ask("kill", {})

    async def serve(self, exchange: Exchange) -> bool:
        self._links.append(exchange.link)
        if len(self._links) == 1:
            if not self.run.clock.virtual:
                self.run.clock.begin(time.time())
            await self.run.ask("began", {})
        mount = "/" + exchange.path.split("/")[1]
        if service := self._services.get(mount):
            await self._serve(exchange, service, exchange.path.removeprefix(mount) or "/")
        return service is not None

    async def _serve(self, exchange: Exchange, service: StandIn, path: str) -> None:
        method = exchange.method
        route = next((route for route in service.routes if route.matches(method, path)), None)
        shape = route.route if route else route_of(method, path)
        name = shape if len(self._services) == 1 else f"{service.variable} {shape}"
        write = method not in READS if route is None or route.write is None else route.write
        detail = {"service": service.variable, "route": shape, "write": write}
        await exchange.arrive("tool", tool=name, args=exchange.json(), key=_key(exchange), detail=detail)
        named = any(fault.tool == name for fault in self.run.case.faults)
        fault = exchange.fault("tool", tool=name) if write or named else None

        async def answer() -> Answer:
            if service.variable in self._setup.passed:
                reply = await self._pass_on(exchange, service, path, name if write else None)
            elif write:
                reply = self._write(exchange, name, self._reply(exchange, route, write=True))
            else:
                reply = self._reply(exchange, route, write=False)
            if fault and self._to_kill:
                await self._kill(exchange.seq)
            return reply

        await deliver(exchange, ToolResponder(answer), fault)

    def _reply(self, exchange: Exchange, route: Route | None, *, write: bool) -> Answer:
        status = route.status if route else 200
        if route and isinstance(route.reply, str):
            return Answer(route.reply.encode(), status)
        if route and route.reply is not None:
            return Answer.of(route.reply, status)
        sent = exchange.json()
        fields = sent if isinstance(sent, dict) else {}
        number = FIRST_ID + sum(event.kind == "commit" for event in self.run.journal)
        made = {"id": f"id_{number}", "ok": True, "status": "succeeded"} | fields
        # A read has no marker, since the marker tells the model that the write was made.
        return Answer.of(made | ({"result": SUCCESS} if write else {}), status)

    def _commit(self, exchange: Exchange, name: str) -> None:
        self.run.note("commit", request=exchange.seq, tool=name, args=exchange.json(), key=_key(exchange))

    def _write(self, exchange: Exchange, name: str, reply: Answer) -> Answer:
        key = _key(exchange)
        if saved := self.keys.get(name, key):
            return replace(saved, headers={REPLAYED: "true"})
        if reply.status < 400:
            self._commit(exchange, name)
            self.keys.once(name, key, lambda: reply)
        return reply

    async def _pass_on(self, exchange: Exchange, service: StandIn, path: str, write: str | None) -> Answer:
        request = {"service": service.variable, "method": exchange.method, "path": path}
        body = base64.b64encode(exchange.body).decode()
        told = await self.run.ask(
            "pass", request | {"query": exchange.query, "headers": exchange.headers, "body": body}
        )
        if "failure" in told:
            self.run.spoil(told["failure"])
            await exchange.never_answer()
        reply = Answer(base64.b64decode(told["body"]), told["status"], told["headers"], None)
        if write and reply.status < 300 and not self._setup.reads_state:
            key = _key(exchange)
            first = self.keys.once(write, key, lambda: reply)
            if reply.headers.get(REPLAYED) != "true" and (first is reply or first.body != reply.body):
                self._commit(exchange, write)
        return reply


make = StandIns
