"""The launcher of a framework's adapter: a guest that has imported it, and forks for each life."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass

from twice.engine.launcher import Life, Observer, Stage
from twice.engine.plan import Planned
from twice.engine.server import Opened, Server
from twice.engine.session import TRIES
from twice.errors import TwiceError
from twice.guest.loopback import HOST_NAME
from twice.progress import notice
from twice.records.manifest import Settings
from twice.runtime.base import Built, Runtime
from twice.runtime.channel import Channel, GoneError, Message
from twice.spec.markers import FAILURE
from twice.spec.subject import Subject
from twice.wire import WIRES

DUMMY_KEY = "not-a-key"
GUEST_MEMORY_MB = 16_000


@dataclass(frozen=True)
class Limits:
    """A run that breaks one is stopped, and its record names it."""

    memory_mb: float = 2_000
    cpu_s: float = 120
    output_mb: float = 50


def _task(planned: Planned, opened: Opened) -> Message:
    case, api = planned.played_case(), planned.subject.api
    url = opened.url.replace("127.0.0.1", HOST_NAME, 1) if planned.subject.framework.host_name else opened.url
    return {
        "profile": planned.subject.profile,
        "api": api,
        "model": WIRES[api].MODEL,
        "base_url": url + WIRES[api].BASE_PATH,
        "api_key": DUMMY_KEY,
        "instructions": case.instructions,
        "prompt": case.prompt,
        "stream": case.stream,
        "tools": [],
        "mcp_url": None,
        "world": {},
    } | opened.offer


class AdapterLauncher:
    def __init__(
        self,
        runtime: Runtime,
        subject: Subject,
        built: Built,
        settings: Settings,
        limits: Limits,
        *,
        mcp: bool,
    ) -> None:
        self._runtime, self._subject, self._built = runtime, subject, built
        self._fresh, self._limits = settings.fresh, limits
        self.virtual = settings.clock == "virtual"
        self._beside: Server | None = None
        """The server that the guest was started for. In Docker they share a network."""
        framework = subject.framework
        self._preload = framework.preload + subject.settings.preload + (framework.mcp_preload if mcp else ())
        self._channel: Channel | None = None
        self._starting = asyncio.Lock()

    async def _load(self) -> None:
        await self.stop()
        process = await asyncio.to_thread(
            self._runtime.start_guest, self._subject, self._built, GUEST_MEMORY_MB
        )
        self._channel = Channel(f"the guest for {self._subject.label}", process)
        answer = await self._channel.call(
            "load", "load", fresh=self._fresh, virtual=self.virtual, preload=self._preload
        )
        _refuse_broken(self._subject, answer)
        if answer.get("threads"):
            names = ", ".join(answer["threads"])
            notice(f"{self._subject.label}: its import starts threads ({names}), so runs start fresh.")

    async def ready(self, server: Server) -> None:
        async with self._starting:
            for tries_left in reversed(range(TRIES)):
                if server.channel.gone:
                    raise server.channel.gone
                if self._channel and not self._channel.gone and self._beside is server:
                    return
                try:
                    self._beside = server
                    await self._load()
                    return
                except GoneError as error:
                    if not tries_left:
                        adapter = self._subject.folder / "adapter.py"
                        problem = f"{adapter}: {error} while importing it. Try that import by hand."
                        raise server.channel.gone or TwiceError(problem) from None

    async def stop(self) -> None:
        if channel := self._channel:
            self._channel = None
            await channel.stop()

    @asynccontextmanager
    async def stage(self, server: Server, planned: Planned, rest: Callable[[], None]) -> AsyncIterator[Stage]:
        assert self._channel
        order: Message = {
            "tool": planned.case.tool.model_dump(),
            "marker": FAILURE,
            "control": server.control,
            "virtual": self.virtual,
            "cap_s": planned.settings.cap_s,
            "seed": planned.seed,
            "limits": asdict(self._limits),
        }
        stage = _GuestRun(self._channel, planned, order, rest)
        try:
            yield stage
        finally:
            stage.forget()


def _refuse_broken(subject: Subject, answer: Message) -> None:
    if "broken" in answer:
        missing = any(error in answer["broken"] for error in ("ModuleNotFoundError", "ImportError"))
        remedy = "Correct it, or add what it needs to requirements.in" if missing else "Correct it"
        raise TwiceError(f"{subject.folder / 'adapter.py'}: {answer['broken']}. {remedy}.")


@dataclass
class _GuestRun:
    """A stage, and its life of the moment: the guest holds the process and the scratch folder."""

    channel: Channel
    planned: Planned
    order: Message
    rest: Callable[[], None]
    token: str = ""
    observers: Sequence[Observer] = ()

    async def start(self, opened: Opened) -> Life:
        self.token = opened.token
        self.order["task"] = _task(self.planned, opened)
        self.channel.listeners[self.token] = lambda message: self.rest()
        return self

    async def wait(self) -> Message:
        try:
            outcome = await self.channel.call("run", self.token, **self.order)
        except GoneError as error:
            return {"spoiled": str(error)}
        _refuse_broken(self.planned.subject, outcome)
        return outcome

    def stop(self, why: str) -> None:
        self.channel.send("stop", self.token, ending="runaway" if why == "runaway" else "crashed")

    async def answer(self, kind: str, body: Message) -> Message:
        return {"failure": f"the harness cannot answer a request for '{kind}'"}

    def finish(self, outcome: Message) -> Message:
        at_cap = outcome.get("ending") == "hung" and not outcome.get("stopped")
        return outcome | {"elapsed_s": self.order["cap_s"]} if at_cap else outcome

    def forget(self) -> None:
        if self.channel.listeners.pop(self.token, None):
            self.channel.send("forget", self.token)
