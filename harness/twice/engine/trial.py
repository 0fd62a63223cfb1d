"""The life cycle of every run: open the case, start a life, after a kill the next, observe, and close."""

import asyncio
from collections import Counter

from twice.engine.launcher import KILL, SPENT, Life, Stage
from twice.engine.plan import Planned
from twice.engine.server import Answerer, Opened, Server
from twice.runtime.channel import Message


class Trial:
    def __init__(self, server: Server, planned: Planned, stage: Stage, relay: Answerer | None) -> None:
        self._server, self._planned, self._stage, self._relay = server, planned, stage, relay
        self._life: Life | None = None
        self._stops: list[str] = []
        """Why the present life was stopped."""
        self._gone = asyncio.Event()

    def _stop(self, why: str) -> None:
        self._stops.append(why)
        if self._life:
            self._life.stop(why)

    async def _answer(self, kind: str, body: Message) -> Message:
        if kind == KILL:
            # The server holds the run's clock until it is answered, so no timeout can beat the kill.
            self._stop(KILL)
            await self._gone.wait()
            return {}
        if kind in ("model", "service") and self._relay:
            return await self._relay(kind, body)
        return await self._stage.answer(kind, body)

    async def _live(self, opened: Opened) -> Message:
        self._stops = []
        self._gone.clear()
        try:
            self._life = await self._stage.start(opened)
            for why in self._stops:
                self._life.stop(why)
            return await self._life.wait()
        finally:
            self._life = None
            self._gone.set()

    async def _goes_on(self, opened: Opened, outcome: Message) -> bool:
        if set(self._stops) == {KILL}:
            return await self._server.between_lives(opened.token, killed=True)
        ended = not self._stops and outcome.get("ending") in ("answered", "raised")
        return (
            ended
            and bool(self._planned.case.faults)
            and await self._server.between_lives(opened.token, killed=False)
        )

    async def play(self, *, virtual: bool) -> Message:
        """The fields of the run's record, and perhaps `try_again`. Raises GoneError if the server is gone."""
        for observer in self._stage.observers:
            await observer.prepare()
        opened = await self._server.open(self._planned, virtual, self._stop, self._answer)
        spent: Counter[str] = Counter()
        while True:
            outcome = await self._live(opened)
            spent.update({name: outcome[name] for name in SPENT if name in outcome})
            if not await self._goes_on(opened, outcome):
                break
        witnessed = await self._server.close(opened.token)
        if "runaway" in self._stops:
            outcome |= {"ending": "runaway", "answer": None, "error": None, "traceback": None}
        outcome |= {name: round(seconds, 3) for name, seconds in spent.items()}
        outcome = witnessed | outcome | {"spoiled": witnessed["spoiled"] or outcome.get("spoiled")}
        for observer in self._stage.observers:
            _add_commits(outcome, await observer.commits())
        return self._stage.finish(outcome)


def _add_commits(outcome: Message, commits: list[Message]) -> None:
    journal = outcome["journal"]
    when = max([outcome["elapsed_s"], *(event["t"] for event in journal)])
    for commit in commits:
        journal.append({"seq": len(journal) + 1, "t": when, "kind": "commit", **commit})
