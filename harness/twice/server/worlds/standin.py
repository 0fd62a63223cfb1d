"""The world `standin`: it answers any request that a user's tools make, and counts each write."""

import asyncio
import base64
import json
import time
from dataclasses import asdict, replace
from typing import Any

from twice.records.model import Event
from twice.server.conversation import Conversation, OfferedTool, Reply
from twice.server.deliver import deliver
from twice.server.exchange import Answer, Exchange
from twice.server.links import Link
from twice.server.run import Run
from twice.server.scripts import Turn
from twice.server.tool import ToolResponder
from twice.server.worlds import World
from twice.server.worlds import standin_script as model
from twice.spec.markers import SUCCESS
from twice.spec.worlds.standin import FAILED, READS, Route, Setup, StandIn, route_of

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
        self._saved: dict[tuple[str, str], Answer] = {}
        """By route and key."""
        self._tools: dict[str, OfferedTool] = {}
        self._called: dict[str, Any] = {}
        self._seen: dict[str, Any] = {}
        self._last: Conversation | None = None
        """The conversation in which the model made its last call."""
        self._links: list[Link] = []
        self._to_kill = self._setup.kill
        run.watch = self._watch

    def offer(self) -> dict[str, Any]:
        return {"services": {self._services[mount].variable: url for mount, url in self.mounts.items()}}

    def state(self) -> dict[str, Any]:
        """What the model saw and said. Only the clean run keeps the tools, for `twice init`."""
        tools = {"tools": [asdict(tool) for tool in self._tools.values()], "calls": [*self._called.values()]}
        real = {} if all(link.on_clock for link in self._links) else {"real_clock": True}
        return self._seen | real | (tools if self._setup.wanted is None else {})

    def after_tool(self, asked: Conversation) -> bool:
        return model.calls_made(asked) >= max(len(self.run.case.calls), 1)

    def script(self, turn: Turn) -> Reply:
        asked = turn.asked
        self._tools |= {tool.name: tool for tool in model.working_tools(asked)}
        if result := model.last_result(asked) if model.calls_made(asked) else model.added(asked, self._last):
            self._seen["result"] = result[:2000]
            # A healthy result may hold any word, so only a run with a tool fault can have a failed one.
            faults = [turn.case.faults[event.fault] for event in self.run.journal if event.fault is not None]
            if any(fault.on == "tool" for fault in faults) and model.reads_as_failure(result):
                return self._say(asked, FAILED)
        if call := model.next_call(asked, turn.case.calls):
            self._called.setdefault(call.id, {"tool": call.name, "args": json.loads(call.arguments)})
            self._last = asked
            return Reply(calls=(call,))
        return self._say(asked, self._setup.answer)

    def _say(self, asked: Conversation, text: str) -> Reply:
        self._seen["said"] = text
        return model.say(asked, text)

    def _watch(self, event: Event) -> None:
        if self._to_kill and event.fault is not None and self.run.case.faults[event.fault].on == "model":
            self.run.tasks.add(asyncio.ensure_future(self._kill(event.request)))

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
        if key and (saved := self._saved.get((name, key))):
            return replace(saved, headers={REPLAYED: "true"})
        if reply.status < 400:
            self._commit(exchange, name)
            if key:
                self._saved[name, key] = reply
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
            first = self._saved.setdefault((write, key), reply) if key else reply
            if reply.headers.get(REPLAYED) != "true" and (first is reply or first.body != reply.body):
                self._commit(exchange, write)
        return reply


make = StandIns
