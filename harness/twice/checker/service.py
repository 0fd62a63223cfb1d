"""The stage of a command that is a web service. The event's sender is `server/sender.py`."""

import asyncio
import base64
import random
import re
import secrets
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from twice.checker.command import Command, tail
from twice.checker.guard import LOCAL
from twice.checker.launcher import OUTPUT_KEPT, CommandLife, CommandStage, read_notes
from twice.engine.launcher import Life
from twice.engine.server import Opened
from twice.errors import TwiceError
from twice.guest.processes import busy_threads
from twice.records.delivery import deliveries, noted, service_ending
from twice.records.model import Event
from twice.report.text import plain
from twice.runtime.channel import GoneError, Message
from twice.runtime.reaper import session_members

PORTS = range(10_000, 20_000)
"""Below those that the system gives to connections, and those of the fault server."""
SIGNING_SECONDS = 30
WAITING_SECONDS = 30
"""What the sender's own waits may add to `real_cap`, besides its timeouts."""
_OVER = "over"
_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):[ \t]*([ -~]*)", re.ASCII)


def _is_free(port: int) -> bool:
    with suppress(OSError), socket.create_server((LOCAL[0], port)):
        return True
    return False


@contextmanager
def _reserved_port() -> Iterator[int]:
    """Its number is held in UDP, so that no other run takes it before the service listens."""
    for port in random.SystemRandom().sample(PORTS, 100):
        with socket.socket(type=socket.SOCK_DGRAM) as held:
            try:
                held.bind((LOCAL[0], port))
            except OSError:
                continue
            if _is_free(port):
                yield port
                return
    raise TwiceError(f"no port from {PORTS[0]} to {PORTS[-1]} is free. Set deliver.port.")


class ServiceStage(CommandStage):
    def __post_init__(self) -> None:
        super().__post_init__()
        assert self.agent.config.deliver
        self.deliver = self.agent.config.deliver
        self.port = 0
        self.unready: object = None
        """What the readiness path last answered."""
        self.parked = False
        self.error: TwiceError | None = None

    def variables(self, opened: Opened) -> dict[str, str]:
        return super().variables(opened) | {self.deliver.port_variable: str(self.port)}

    def hook_settings(self, opened: Opened) -> Message:
        words = zip(
            map(self.agent.secrets.replace, self.agent.command),
            self.agent.words({self.deliver.port_variable: str(self.port)}),
            strict=True,
        )
        filled = {written: word for written, word in words if str(self.port) in word}
        return super().hook_settings(opened) | {"service": self.port, "words": filled}

    async def start(self, opened: Opened) -> Life:
        # The event must never go to a program that was there before.
        if (fixed := self.deliver.port) and not (self.life or self.agent.config.image or _is_free(fixed)):
            raise TwiceError(
                f"deliver.port: {fixed} is in use. Stop what listens there: twice starts the service."
            )
        self.start_up, self.reservation = None, ExitStack()
        self.port = fixed or self.reservation.enter_context(_reserved_port())
        return await super().start(opened)

    def live(self, command: Command) -> CommandLife:
        return _ServiceLife(self, command)

    async def _sign(self, skipped: float) -> dict[str, str]:
        folder, source = self.folder / f"sign-{secrets.token_hex(4)}", self.agent.source
        folder.mkdir()
        (folder / "body").write_bytes(self.agent.event)
        ahead = skipped + self.later_s if "dated" in read_notes(self.notes) else 0
        env = self.env | {"TWICE_TIME": str(round(time.time() + ahead))}
        words = ["sh", "-c", f'exec <"$0"; {self.deliver.sign}', str(folder / "body")]
        command = Command(words, env, folder, self.agent.cwd)
        status = await command.finish(SIGNING_SECONDS)
        found = [
            _HEADER.fullmatch(line) for line in tail(command.stdout, 20_000).splitlines() if line.strip()
        ]
        if status:
            said = plain(self.agent.redactor.text(tail(command.stderr, 300))) or "no message"
            raise TwiceError(
                f"{source}: deliver, sign: the command failed with status {status} ({said}). "
                f"Make it succeed within {SIGNING_SECONDS} s."
            )
        if not found or not all(found):
            raise TwiceError(
                f"{source}: deliver, sign: have it print only headers, a `Name: value` to a line."
            )
        return {line[1]: line[2] for line in found if line}

    async def answer(self, kind: str, body: Message) -> Message:
        if kind == "busy" and self.life:
            busy = any(map(busy_threads, session_members(self.life.command.pid)))
            if body["resting"] and not busy:
                self.rest()
            return {"busy": busy}
        if kind == "sign":
            try:
                return {"headers": await self._sign(body["skipped"])}
            except TwiceError as error:
                self.error = error
                return {"failure": str(error)}
        if kind == "quiet" and self.life:
            self.life.stop(_OVER)
        if kind == "unready":
            self.unready = body["answer"]
        # A service has begun once it is ready, whatever it sent before.
        return {} if kind == "began" else await super().answer("began" if kind == "ready" else kind, body)

    def finish(self, outcome: Message) -> Message:
        """The status of the answers is the claim, whichever life gave them."""
        journal = [Event.model_validate(event) for event in outcome["journal"]]
        made = deliveries(journal)
        if any((note.detail or {}).get("real") for note in noted(journal, "quiet")):
            outcome["state"]["real_clock"] = True
        if outcome["ending"] == "raised" and not self.planned.case.faults:
            outcome["stopped"] = outcome["error"].replace("The command", "the service").rstrip(".")
        elif outcome["ending"] in ("answered", "raised"):
            acks = [one.answer for one in made if one.acknowledged and one.answer]
            error = None if acks else f"The service {service_ending(made)}."
            error = "The service logged that it had parked the event." if self.parked else error
            outcome |= {"ending": "raised" if error else "answered", "error": error}
            outcome["answer"] = acks[-1].body if acks else None
        return super().finish(outcome)


class _ServiceLife(CommandLife):
    _stage: ServiceStage

    def _out_of_time(self, now: float) -> str | None:
        stage, deliver, cap = self._stage, self._stage.deliver, self._stage.agent.config.real_cap
        if stage.start_up is not None:
            waits = deliver.attempts * deliver.timeout + 4 * (deliver.quiet or 0) + WAITING_SECONDS
            return super()._out_of_time(now - waits)
        if now - self.launched < cap:
            return None
        if stage.unready:
            return f"GET {deliver.ready} still got {stage.unready} after {cap:g} real seconds (real_cap)"
        return f"the service did not open its port in {cap:g} real seconds (real_cap)"

    async def _attend(self) -> None:
        stage = self._stage
        order = {"deliver": stage.deliver.model_dump(exclude_defaults=True), "port": stage.port}
        order["body"] = base64.b64encode(stage.agent.event).decode()
        with suppress(GoneError):
            await stage.server.channel.call("attend", secrets.token_hex(8), run=stage.token, **order)

    async def wait(self) -> Message:
        attending = asyncio.create_task(self._attend())
        try:
            with self._stage.reservation:
                outcome = await super().wait()
        finally:
            attending.cancel()
        if self._stage.error:
            raise self._stage.error
        logs = (self.command.stdout, self.command.stderr)
        if parked := self._stage.deliver.parked:
            self._stage.parked |= any(parked.lower().encode() in log.read_bytes().lower() for log in logs)
        printed = (tail(log, OUTPUT_KEPT // 2) for log in logs)
        outcome["output"] = "\n".join(filter(None, printed)) or None
        if self.halted == _OVER:
            return outcome | {"ending": "answered"}
        if outcome["ending"] == "answered":
            return outcome | {"ending": "raised", "error": "The command exited with status 0."}
        return outcome
