"""All that differs between kinds of subject: how one is started, stopped and watched."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from twice.engine.plan import Planned
from twice.engine.server import Opened, Server
from twice.runtime.channel import Message

KILL = "kill"
"""The reason for a stop that the case asks for. The subject is then started again."""
SPENT = ("wall_s", "cpu_s")
"""The fields of a record that are sums over its processes."""


class Life(Protocol):
    """One process tree."""

    async def wait(self) -> Message:
        """How it ended, as fields of the run's record. With `try_again`, the fault may not be its own."""

    def stop(self, why: str) -> None:
        """End it at once. `why` is `KILL`, or the server's reason: `runaway`, `hung` or `spoiled`."""


class Observer(Protocol):
    """Sees writes that do not pass the server."""

    async def prepare(self) -> None:
        """Called before the subject starts."""

    async def look(self, place: int) -> None:
        """Called while it runs, when the journal has `place` events."""

    async def commits(self) -> list[tuple[int | None, Message]]:
        """Called once it has gone. For each write, the place of the first look that saw it, and its event."""


class Stage(Protocol):
    """What the lives of one run share, such as the scratch folder."""

    observers: Sequence[Observer]

    async def start(self, opened: Opened) -> Life: ...

    async def answer(self, kind: str, body: Message) -> Message:
        """What the server asks for, other than a kill or a real or recorded reply."""

    def finish(self, outcome: Message) -> Message:
        """The fields of the record, given those of the server, the last life and the observers."""


class Launcher(Protocol):
    virtual: bool
    """Whether the run's clock is virtual from the start, and not only when a process borrows it."""

    async def ready(self, server: Server) -> None:
        """Do, or do again, what all runs share, such as importing the subject."""

    def stage(
        self, server: Server, planned: Planned, rest: Callable[[], None]
    ) -> AbstractAsyncContextManager[Stage]:
        """`rest` is to be called once the run only waits, so that another may have its core."""

    async def stop(self) -> None: ...
