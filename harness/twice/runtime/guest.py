"""The harness's hold on one guest: starting it, starting it again, and making one run in it."""

import asyncio
from collections.abc import Callable
from dataclasses import asdict, dataclass

from twice.errors import TwiceError
from twice.progress import notice
from twice.records.manifest import Settings
from twice.runtime.base import Built, Runtime
from twice.runtime.channel import Channel, GoneError, Message
from twice.runtime.plan import Planned
from twice.runtime.server import Answerer, Opened, Server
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
    return {
        "profile": planned.subject.profile,
        "api": api,
        "model": WIRES[api].MODEL,
        "base_url": opened.url + WIRES[api].BASE_PATH,
        "api_key": DUMMY_KEY,
        "instructions": case.instructions,
        "prompt": case.prompt,
        "stream": case.stream,
        "tools": [],
        "mcp_url": None,
        "world": {},
    } | opened.offer


class Guest:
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
        self._settings, self._limits = settings, limits
        framework = subject.framework
        self._preload = framework.preload + subject.settings.preload + (framework.mcp_preload if mcp else ())
        self._channel: Channel | None = None
        self._starting = asyncio.Lock()

    def _refuse_broken(self, answer: Message) -> None:
        if "broken" in answer:
            path = self._subject.folder / "adapter.py"
            missing = any(error in answer["broken"] for error in ("ModuleNotFoundError", "ImportError"))
            remedy = "Correct it, or add what it needs to requirements.in" if missing else "Correct it"
            raise TwiceError(f"{path}: {answer['broken']}. {remedy}.")

    async def ready(self) -> Channel:
        async with self._starting:
            if self._channel is None or self._channel.gone:
                await self.stop()
                process = await asyncio.to_thread(
                    self._runtime.start_guest, self._subject, self._built, GUEST_MEMORY_MB
                )
                self._channel = Channel(f"the guest for {self._subject.label}", process)
                virtual, fresh = self._settings.clock == "virtual", self._settings.fresh
                answer = await self._channel.call(
                    "load", "load", fresh=fresh, virtual=virtual, preload=self._preload
                )
                self._refuse_broken(answer)
                if answer.get("threads"):
                    names = ", ".join(answer["threads"])
                    notice(
                        f"{self._subject.label}: its import starts threads ({names}), so runs start fresh."
                    )
            return self._channel

    async def stop(self) -> None:
        if channel := self._channel:
            self._channel = None
            await channel.stop()

    async def run(
        self, server: Server, planned: Planned, answerer: Answerer | None, on_rest: Callable[[], None]
    ) -> Message:
        """The fields of the run's record, and perhaps `killed`. Raises GoneError if the server is gone."""
        channel, virtual, cap_s = await self.ready(), self._settings.clock == "virtual", self._settings.cap_s
        halts: list[str] = []

        def halt(why: str) -> None:
            halts.append(why)
            channel.send("stop", opened.token, ending="runaway" if why == "runaway" else "crashed")

        opened = await server.open(
            planned.played_case(),
            virtual=virtual,
            cap_s=cap_s,
            seed=planned.seed,
            on_halt=halt,
            answer_tool=self._subject.framework.answer_tool,
            kind=self._subject.framework.kind,
            cannot=self._subject.cannot,
            real_model=planned.real_model,
            answerer=answerer,
        )
        channel.listeners[opened.token] = lambda message: on_rest()
        order: Message = {
            "task": _task(planned, opened),
            "tool": planned.case.tool.model_dump(),
            "marker": FAILURE,
            "control": server.control,
            "virtual": virtual,
            "cap_s": cap_s,
            "seed": planned.seed,
            "limits": asdict(self._limits),
        }
        try:
            outcome = await channel.call("run", opened.token, **order)
        except GoneError as error:
            outcome = {"spoiled": str(error)}
        finally:
            del channel.listeners[opened.token]
        self._refuse_broken(outcome)
        witnessed = await server.close(opened.token)
        if "runaway" in halts:
            outcome |= {"ending": "runaway", "answer": None, "error": None, "traceback": None}
        if outcome.get("ending") == "hung" and not outcome.get("stopped"):
            outcome["elapsed_s"] = cap_s
        return witnessed | outcome | {"spoiled": witnessed["spoiled"] or outcome.get("spoiled")}
