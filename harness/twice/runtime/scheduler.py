"""Making the planned runs: one server, a guest for each environment, and the cores kept busy."""

import asyncio
import os
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Protocol

from twice.errors import InconclusiveError, TwiceError
from twice.progress import notice
from twice.records.model import RunRecord
from twice.runtime.base import Built, Runtime
from twice.runtime.channel import GoneError
from twice.runtime.guest import Guest, Limits
from twice.runtime.plan import Planned
from twice.runtime.server import Answerer, Server

TRIES = 3
"""How often a group is started before our own failure is recorded, and a server before we give up."""
MB_FOR_A_RESTING_RUN = 450

Group = list[Planned]


class Relay(Protocol):
    """The way to a real model."""

    def for_group(self, group: Sequence[Planned]) -> Answerer:
        """Answers the server's requests for all the runs of one group."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _most_at_once(jobs: int) -> int:
    with suppress(AttributeError, ValueError, OSError):
        memory_mb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**20
        return max(jobs, min(64, memory_mb // MB_FOR_A_RESTING_RUN))
    return jobs


async def run_all(work: Iterable[Coroutine[Any, Any, None]]) -> None:
    """Like a task group, but the first failure comes out as itself."""
    try:
        async with asyncio.TaskGroup() as tasks:
            for coroutine in work:
                tasks.create_task(coroutine)
    except BaseExceptionGroup as errors:
        raise _first(errors) from None


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


class Slot:
    """A core, given back once: when its run ends, or as soon as the run only waits."""

    def __init__(self, free: asyncio.Semaphore) -> None:
        self._free: asyncio.Semaphore | None = free

    def give_back(self) -> None:
        if self._free:
            self._free.release()
        self._free = None


@dataclass
class Scheduler:
    runtime: Runtime
    built: Mapping[tuple[str, str], Built]
    """By the subject's label and the lock's name."""
    keep: Callable[[list[RunRecord]], None]
    jobs: int
    limits: Limits = field(default_factory=Limits)
    relay: Relay | None = None

    def run(self, runs: Iterable[Planned]) -> None:
        groups: dict[str, Group] = {}
        for planned in runs:
            groups.setdefault(planned.group, []).append(planned)
        self._pending: dict[str, Group] = {}
        for name, group in groups.items():
            if all(planned.not_applicable for planned in group):
                self.keep([planned.record(not_applicable=planned.not_applicable) for planned in group])
            else:
                self._pending[name] = group
        asyncio.run(self._run())

    async def _run(self) -> None:
        fruitless = 0
        while left := len(self._pending):
            try:
                await self._with_one_server()
            except GoneError as error:
                fruitless = fruitless + 1 if len(self._pending) == left else 0
                if fruitless == TRIES:
                    raise InconclusiveError(f"{error}, {TRIES} times. `twice doctor` may say why.") from None
                notice(f"{error}; starting it again.")

    async def _with_one_server(self) -> None:
        self._free = asyncio.Semaphore(self.jobs)
        self._room = asyncio.Semaphore(_most_at_once(self.jobs))
        self._lanes = asyncio.Semaphore(self.jobs)
        by_guest: dict[tuple[str, str], list[Group]] = {}
        for group in self._pending.values():
            by_guest.setdefault((group[0].subject.label, group[0].lock), []).append(group)
        self._server = await Server.start(self.runtime)
        try:
            await run_all(self._run_guest(self.built[key], groups) for key, groups in by_guest.items())
        finally:
            await self._server.channel.stop()

    async def _run_guest(self, built: Built, groups: list[Group]) -> None:
        first, mcp = groups[0][0], any(group[0].case.mcp for group in groups)
        guest = Guest(self.runtime, first.subject, built, first.settings, self.limits, mcp=mcp)
        try:
            # Only as many guests as there are cores have runs left to start, which bounds the memory.
            async with asyncio.TaskGroup() as tasks, self._lanes:
                async with self._free:
                    await self._load(guest, first)
                for group in groups:
                    await self._room.acquire()
                    await self._free.acquire()
                    tasks.create_task(self._run_group(guest, group, Slot(self._free)))
        finally:
            await guest.stop()

    async def _load(self, guest: Guest, first: Planned) -> None:
        for tries_left in reversed(range(TRIES)):
            try:
                await guest.ready()
                return
            except GoneError as error:
                if self._server.channel.gone:
                    raise self._server.channel.gone from None
                if not tries_left:
                    adapter = first.subject.folder / "adapter.py"
                    raise TwiceError(
                        f"{adapter}: {error} while importing it. Try that import by hand."
                    ) from None

    async def _run_group(self, guest: Guest, group: Group, slot: Slot) -> None:
        answerer = self.relay.for_group(group) if self.relay else None
        records = []
        try:
            for planned in group:
                records.append(await self._run_one(guest, planned, answerer, slot))
        finally:
            slot.give_back()
            self._room.release()
        self.keep(records)
        del self._pending[group[0].group]

    async def _run_one(
        self, guest: Guest, planned: Planned, answerer: Answerer | None, slot: Slot
    ) -> RunRecord:
        if planned.not_applicable:
            return planned.record(not_applicable=planned.not_applicable)
        for _ in range(TRIES):
            await self._load(guest, planned)
            # A run that waits for a real model keeps its slot, so `jobs` bounds the load on the endpoint.
            on_rest = (lambda: None) if planned.real_model else slot.give_back
            outcome = await guest.run(self._server, planned, answerer, on_rest)
            # A real model's endpoint has had its own retries, and each further one costs money.
            if not outcome.pop("killed", False) and (not outcome["spoiled"] or planned.real_model):
                break
        return planned.record(**outcome)
