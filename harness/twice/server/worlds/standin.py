"""The world `standin`: it answers any request that a user's tools make, and counts each write."""

import base64
import itertools
import time
from dataclasses import asdict, replace
from typing import Any

from twice.records.model import Event
from twice.server.deliver import deliver
from twice.server.exchange import Answer, Exchange
from twice.server.links import Link
from twice.server.run import Run
from twice.server.scripts import Turn
from twice.server.tool import ToolResponder
from twice.server.worlds import World
from twice.server.worlds import standin_script as model
from twice.server.worlds.standin_reading import read
from twice.spec.case import Call
from twice.spec.markers import SUCCESS
from twice.spec.worlds.standin import FAILED, READS, Route, Setup, StandIn, route_of
from twice.wire.conversation import Conversation, OfferedTool, Reply

KEY_HEADERS = ("idempotency-key", "x-idempotency-key")
REPLAYED = "idempotent-replayed"
FIRST_ID = 1001
RESULT_KEPT = 20_000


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
        self._called: dict[int, Call] = {}
        self._results: dict[str, str] = {}
        """Both by the call's place in the script."""
        self._numbers = itertools.count()
        self._seen: dict[str, Any] = {}
        self._last: Conversation | None = None
        self._place = 0
        """The conversation in which the model made its last call, and that call's place."""
        self._links: list[Link] = []
        self._to_kill = self._setup.kill
        run.watch = self._watch

    def offer(self) -> dict[str, Any]:
        return {"services": {self._services[mount].variable: url for mount, url in self.mounts.items()}}

    def state(self) -> dict[str, Any]:
        """What the model saw and said. Only the clean run keeps its calls, for later use."""
        clean = {
            "tools": [asdict(tool) for tool in self._tools.values()],
            "calls": [call.model_dump(exclude={"id"}) for call in self._called.values()],
            "results": self._results,
        }
        real = {} if all(link.on_clock for link in self._links) else {"real_clock": True}
        return self._seen | real | (clean if self._setup.wanted is None else {})

    def after_tool(self, asked: Conversation) -> bool:
        return model.calls_made(asked) >= max(len(self.run.case.calls), 1)

    def script(self, turn: Turn) -> Reply:
        asked = turn.asked
        self._tools |= {tool.name: tool for tool in model.working_tools(asked)}
        made = model.calls_made(asked)
        if made <= self._place and (result := model.added(asked, self._last)):
            place = self._place
        else:
            result, place = model.last_result(asked) if made else "", made - 1
        if result and self._has_failed(result, place):
            return self._say(asked, FAILED)
        if call := model.next_call(asked, turn.case.calls):
            self._called.setdefault(made, call)
            self._last, self._place = asked, made
            return Reply(calls=(model.as_sent(call, next(self._numbers)),))
        return self._say(asked, self._setup.answer)

    def _has_failed(self, result: str, place: int) -> bool:
        self._results[str(place)] = result[:RESULT_KEPT]
        journal, faults = self.run.journal, self.run.case.faults
        if not any(event.fault is not None and faults[event.fault].on == "tool" for event in journal):
            return False
        reading = read(
            result,
            tool=self._called[place].tool if place in self._called else "",
            healthy=self._setup.healthy.get(str(place), ""),
            statuses={event.status for event in journal if event.status and event.status >= 400},
            failure=self._setup.failure,
        )
        if reading == "unclear":
            self._seen["unclear"] = result[:RESULT_KEPT]
        return reading == "failed"

    def _say(self, asked: Conversation, text: str) -> Reply:
        self._seen["said"] = text
        return model.say(asked, text)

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
