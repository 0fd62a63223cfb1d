"""The user's own shell commands that reset and read the state behind tools with no HTTP."""

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from twice.checker.agent import Agent
from twice.checker.command import Command, tail
from twice.errors import TwiceError
from twice.report.text import plain
from twice.runtime.channel import Message
from twice.worlds.standin.setup import STATE

LONGEST_SECONDS = 120


@dataclass
class State:
    agent: Agent
    env: Mapping[str, str]
    folder: Path
    _before: Counter[str] = field(default_factory=Counter)

    async def _shell(self, key: str, script: str | None) -> list[str]:
        if not script:
            return []
        command, deadline = (
            Command(["sh", "-c", script], self.env, self.folder, self.agent.cwd),
            time.monotonic(),
        )
        try:
            while not await command.ended(0.01) and time.monotonic() < deadline + LONGEST_SECONDS:
                pass
        finally:
            status = command.kill()
        if status:
            said = plain(self.agent.redactor.text(tail(command.stderr, 300))) or "no message"
            raise TwiceError(
                f"{self.agent.source}: {key}: the command failed with status {status} ({said}). "
                f"Make it succeed within {LONGEST_SECONDS} s, even when nothing has been written yet."
            )
        return [line for line in command.stdout.read_text(errors="replace").split("\n") if line.strip()]

    async def prepare(self) -> None:
        await self._shell("reset", self.agent.config.reset)
        self._before = Counter(await self._shell("state", self.agent.config.state))

    async def commits(self) -> list[Message]:
        after = Counter(await self._shell("state", self.agent.config.state))
        # A total or a count changes one line however often it is written, which would hide a duplicate.
        if lost := list(self._before - after):
            line = self.agent.redactor.text(lost[0])
            raise TwiceError(
                f"{self.agent.source}: state: the line {line!r:.60} was there before a run and not after. "
                "Print a line for each write, not a total."
            )
        return [{"tool": STATE, "args": line} for line in (after - self._before).elements()]
