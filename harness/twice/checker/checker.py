"""A whole check: the clean run, then the other cases side by side, and their results on disk."""

import asyncio
import os
import tempfile
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import TypeVar

from twice.checker import cases
from twice.checker.agent import SUBJECT, Agent
from twice.checker.guard import write_hooks
from twice.checker.trial import CAP_SECONDS, Trial, record_of
from twice.errors import InconclusiveError, TwiceError
from twice.judge.verdict import judge
from twice.progress import counting
from twice.records.manifest import Settings
from twice.records.model import RunRecord, run_id
from twice.records.store import Store
from twice.runtime.bench import new_folder
from twice.runtime.channel import GoneError
from twice.runtime.local import LocalRuntime
from twice.runtime.manifest import new_manifest
from twice.runtime.scheduler import Slot, cores, run_all
from twice.runtime.server import Server
from twice.spec.case import Case

BUSY_SECONDS = 1.0
"""This long after its first request a run is taken to be waiting, and another may have its core."""

Result = TypeVar("Result")


class _Checker:
    def __init__(self, agent: Agent, server: Server, hooks: Path, jobs: int | None) -> None:
        self._agent, self._server, self._hooks = agent, server, hooks
        self._alone = jobs == 1 or agent.shares_state
        self._cores = asyncio.Semaphore(1 if self._alone else jobs or cores())

    async def run(self, case: Case) -> RunRecord:
        await self._cores.acquire()
        slot = Slot(self._cores)

        def on_begin() -> None:
            if not self._alone:
                asyncio.get_running_loop().call_later(BUSY_SECONDS, slot.give_back)

        try:
            return await Trial(self._agent, case, self._server, self._hooks, on_begin).run()
        finally:
            slot.give_back()

    async def check(self, named: Sequence[str], out: Path | None) -> Path:
        agent, first = self._agent, cases.clean_case(self._agent)
        clean = await self.run(first)
        ids = cases.choose(agent, named) if judge(first, clean).measured else []
        fitted = [cases.fit(agent, case, clean, named=case in named) for case in ids]
        suite = cases.suite_of(agent, [first, *(one.case for one in fitted)])
        clock = "virtual" if agent.virtual and cases.skips_time(clean) else "real"
        settings = Settings(runtime="local", clock=clock, fresh=True, cap_s=CAP_SECONDS)
        runs = [run_id(SUBJECT, cases.SUITE, case.id, 1) for case in suite.cases]
        manifest = new_manifest(settings, {SUBJECT: agent.entry()}, {cases.SUITE: suite}, runs)
        with Store(out or new_folder(), manifest) as store, counting("cases", len(fitted)) as advance:

            async def keep(one: cases.Fitted) -> None:
                if one.not_applicable:
                    store.add([record_of(one.case, not_applicable=one.not_applicable)])
                else:
                    store.add([await self.run(cases.with_healthy_results(one.case, clean))])
                advance()

            store.add([clean])
            # The case with a restart imports twice, so it would otherwise be left running alone at the end.
            fitted.sort(key=lambda one: one.case.id != cases.KILL)
            await run_all(map(keep, fitted))
        return store.folder


def _with_checker(agent: Agent, jobs: int | None, work: Callable[[_Checker], Awaitable[Result]]) -> Result:
    async def main(hooks: Path) -> Result:
        server = await Server.start(runtime)
        try:
            return await work(_Checker(agent, server, hooks, jobs))
        finally:
            await server.channel.stop()

    runtime = LocalRuntime()
    try:
        with tempfile.TemporaryDirectory(prefix="twice-") as hooks:
            write_hooks(Path(hooks))
            return asyncio.run(main(Path(hooks)))
    except GoneError as error:
        raise InconclusiveError(f"{error}. `twice doctor` may say why.") from None
    finally:
        runtime.close()


def watch(agent: Agent) -> RunRecord:
    """The clean run alone."""
    return _with_checker(agent, 1, lambda checker: checker.run(cases.clean_case(agent)))


def check(agent: Agent, named: Sequence[str], out: Path | None, jobs: int | None = None) -> Path:
    """Returns the folder of results. If the clean run proves nothing, that is the only run in it."""
    cases.choose(agent, named)
    if out and out.exists() and (not out.is_dir() or os.listdir(out)):
        # The command may have changed since, so old runs cannot stand for it as they do in `twice run`.
        raise TwiceError(
            f"{out}: is in use, and a check overwrites nothing. Give --out a new or empty folder."
        )
    return _with_checker(agent, jobs, lambda checker: checker.check(named, out))
