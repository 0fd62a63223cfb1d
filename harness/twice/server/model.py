"""The model's endpoint: any API in `wire/`, answered by the script or by a real model."""

import json
from dataclasses import asdict, dataclass, replace

from pydantic import TypeAdapter

from twice.server.conversation import Conversation, Reply
from twice.server.deliver import deliver
from twice.server.exchange import EVENT_STREAM, Answer, Exchange
from twice.server.scripts import Turn, tool_results
from twice.server.wire.base import Wire
from twice.server.worlds import World
from twice.spec.fault import Fault

DEFAULT_MESSAGE = "The server had an error."


def _stopped(reply: Reply, fault: Fault) -> Reply:
    """The reply as far as the fault lets it get."""

    def start_of(whole: str) -> str:
        at = fault.at if fault.at is not None else "middle" if fault.text is None else "end"
        return whole[
            : at if isinstance(at, int) else {"start": 0, "middle": len(whole) // 2, "end": None}[at]
        ]

    if not reply.calls:
        return replace(reply, text=start_of(reply.text))
    *whole, last = reply.calls
    return replace(reply, calls=(*whole, replace(last, arguments=start_of(last.arguments))))


@dataclass(frozen=True)
class _Model:
    exchange: Exchange
    world: World
    wire: Wire
    asked: Conversation

    async def _reply(self, fault: Fault | None = None) -> Reply:
        run = self.exchange.run
        if fault and fault.text is not None:
            return Reply(fault.text)
        if not run.order.real_model:
            return self.world.script(Turn(self.asked, run.case, run.order.answer_tool))
        told = await run.ask("model", asdict(self.asked))
        if "failure" in told:
            run.spoil(told["failure"])
            await self.exchange.never_answer()
        run.note("note", request=self.exchange.seq, on="model", detail=told)
        return TypeAdapter(Reply).validate_python(told["reply"])

    async def answer(self) -> Answer:
        reply = await self._reply()
        if not self.asked.stream:
            return Answer.of(self.wire.reply(self.asked, reply))
        stream = self.wire.stream(self.asked, reply)
        return Answer(stream.opening + stream.content + stream.closing, content_type=EVENT_STREAM)

    def error(self, fault: Fault) -> Answer:
        status = fault.status or 500
        return Answer.of(self.wire.error(status, fault.message or DEFAULT_MESSAGE, fault.code), status)

    async def partial(self, fault: Fault) -> Answer:
        reply = await self._reply(fault)
        if not self.asked.stream:
            body = json.dumps(self.wire.reply(self.asked, reply)).encode()
            return Answer(body[: len(body) // 2])
        stream = self.wire.stream(self.asked, _stopped(reply, fault))
        return Answer(
            stream.opening + (b"" if fault.at == "start" else stream.content), content_type=EVENT_STREAM
        )

    async def stream_error(self, fault: Fault) -> Answer:
        if not self.asked.stream:
            return replace(self.error(fault), status=200)
        part = await self.partial(fault)
        event = self.wire.stream_error(
            self.asked, fault.status or 500, fault.message or DEFAULT_MESSAGE, fault.code
        )
        return replace(part, body=part.body + event)

    def heartbeat(self) -> Answer:
        return Answer(self.wire.HEARTBEAT, content_type=EVENT_STREAM) if self.asked.stream else Answer(b"\n")

    def malformed(self) -> Answer:
        if self.asked.stream:
            return Answer(b"data: {not json\n\n", content_type=EVENT_STREAM)
        return Answer(b"{not json")


async def serve_model(exchange: Exchange, world: World, wire: Wire) -> None:
    try:
        asked = wire.parse(exchange.path, exchange.json())
    except ValueError as error:
        await exchange.arrive("model", api=wire.NAME)
        exchange.send(Answer.of(wire.error(400, str(error), None), 400))
        return
    after_tool = bool(tool_results(asked))
    await exchange.arrive("model", api=wire.NAME, stream=asked.stream, after_tool=after_tool)
    await deliver(
        exchange, _Model(exchange, world, wire, asked), exchange.fault("model", after_tool=after_tool)
    )
