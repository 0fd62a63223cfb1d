"""One run of a command: from opening its case on the server to its record."""

import json
import os
import signal
import tempfile
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from twice.checker.agent import SUBJECT, Agent
from twice.checker.cases import SUITE
from twice.checker.command import Command, tail
from twice.checker.environment import model_variables
from twice.checker.guard import guard_variables, refusing_proxy
from twice.checker.passing import pass_on
from twice.checker.state import State
from twice.records.model import RunRecord
from twice.runtime.channel import Message
from twice.runtime.server import Opened, Server
from twice.spec.case import Case
from twice.worlds.standin.setup import STATE

CAP_SECONDS = 7200
LOOK_SECONDS = 0.02
MOST_OUTPUT_MB = 50
ANSWER_KEPT, OUTPUT_KEPT = 20_000, 4000


def record_of(case: Case, **outcome: Any) -> RunRecord:
    identity = {"framework": SUBJECT, "profile": "default", "suite": SUITE, "case": case.id}
    return RunRecord.model_validate(identity | {"model": "script:once", "rep": 1, "seed": 0} | outcome)


def _how_it_ended(status: int) -> str:
    how = (
        f"exited with status {status}"
        if status > 0
        else f"died of signal {-status} ({signal.strsignal(-status)})"
    )
    return f"The command {how}."


class Trial:
    """`on_begin` is called at the command's first request, when its imports are behind it."""

    def __init__(
        self, agent: Agent, case: Case, server: Server, hooks: Path, on_begin: Callable[[], object]
    ) -> None:
        self._agent, self._case, self._server, self._hooks = agent, case, server, hooks
        self._on_begin = on_begin
        self._id = uuid.uuid4()
        self._command: Command | None = None
        self._halted: str | None = None
        self._restart = False
        self._launched = self._began = 0.0
        self._allowance = 2 * agent.config.real_cap
        """Real seconds from the launch. It is set anew once the time that the imports take is known."""

    async def _answer(self, kind: str, body: Message) -> Message:
        if kind == "pass":
            return await pass_on(self._agent.passed[body["service"]], body, self._id)
        if kind == "began":
            self._began = time.monotonic()
            self._allowance = self._began - self._launched + self._agent.config.real_cap
            self._on_begin()
        elif self._command:
            self._restart = True
            self._command.kill()
        return {}

    def _halt(self, why: str) -> None:
        self._halted = why

    def _variables(self, opened: Opened, env: dict[str, str], proxy: str, notes: Path) -> dict[str, str]:
        services: dict[str, str] = opened.offer["services"]
        run = {
            "token": opened.token,
            "control": self._server.control,
            "ports": [urlsplit(url).port for url in (opened.url, *services.values())],
            "cap_s": CAP_SECONDS,
            "virtual": self._agent.virtual,
            "allowed": self._agent.allowed,
            "harness": os.getpid(),
            "notes": str(notes),
        }
        guard = guard_variables(env, self._hooks, proxy, self._agent.allowed)
        ours = {"TWICE_RUN": json.dumps(run), "PYTHONUNBUFFERED": "1"}
        return env | model_variables(opened.url) | services | guard | ours

    def _limit_reached(self, command: Command) -> str | None:
        if command.printed > MOST_OUTPUT_MB * 1e6:
            return f"it printed more than {MOST_OUTPUT_MB} MB"
        if time.monotonic() - self._launched < self._allowance:
            return None
        if not self._began:
            return f"it sent no request in {self._allowance:g} real seconds (twice real_cap)"
        return f"it reached the cap of {self._agent.config.real_cap:g} real seconds (real_cap)"

    async def _start(self, env: dict[str, str], folder: Path) -> dict[str, Any]:
        words = [self._agent.secrets.replace(word) for word in self._agent.command]
        self._restart, self._launched = False, time.monotonic()
        command = self._command = Command(words, env, folder)
        stopped = None
        try:
            while (
                not await command.ended(LOOK_SECONDS) and not self._halted and not self._server.channel.gone
            ):
                if stopped := self._limit_reached(command):
                    break
        finally:
            self._command = None
            status = command.kill()
        output = tail(command.stderr, OUTPUT_KEPT) or tail(command.stdout, OUTPUT_KEPT) or None
        if stopped or self._halted:
            ending = "runaway" if self._halted == "runaway" else "hung"
            return {"ending": ending, "stopped": stopped, "output": output}
        answer = tail(command.stdout, ANSWER_KEPT)
        if status:
            return {
                "ending": "raised",
                "answer": answer or None,
                "error": _how_it_ended(status),
                "output": output,
            }
        return {"ending": "answered", "answer": answer}

    async def run(self) -> RunRecord:
        with tempfile.TemporaryDirectory(prefix="twice-", ignore_cleanup_errors=True) as name:
            folder = Path(name)
            (folder / "scratch").mkdir()
            (notes := folder / "notes").touch()
            env = self._agent.secrets.environment(os.environ) | {"TWICE_SCRATCH": str(folder / "scratch")}
            state = State(self._agent, env, folder)
            await state.prepare()
            opened = await self._server.open(
                self._case,
                virtual=False,
                cap_s=CAP_SECONDS,
                seed=0,
                on_halt=self._halt,
                answerer=self._answer,
            )
            refused: list[str] = []
            started = time.monotonic()
            async with refusing_proxy(refused) as proxy:
                env = self._variables(opened, env, proxy, notes)
                outcome = await self._start(env, folder)
                if self._restart:
                    outcome = await self._start(env, folder)
            outcome["wall_s"] = round(time.monotonic() - started, 3)
            outcome |= await self._server.close(opened.token)
            _add_notes(outcome, notes, refused)
            _add_writes(outcome, await state.writes())
        return self._agent.redactor.record(record_of(self._case, **outcome))


def _add_notes(outcome: dict[str, Any], path: Path, refused: list[str]) -> None:
    """What the hooks in the command's processes had to tell."""
    waits: dict[str, float] = {}
    for line in path.read_bytes().splitlines():
        with suppress(ValueError):
            note = json.loads(line)
            refused += [note["refused"]] if "refused" in note else []
            waits |= note.get("waits", {})
            outcome["state"] |= {"real_clock": True} if "real_clock" in note else {}
            outcome["spoiled"] = outcome["spoiled"] or note.get("spoiled")
    outcome["real_waits"] = {reason: round(seconds, 2) for reason, seconds in waits.items() if seconds >= 0.1}
    if refused:
        outcome["state"]["refused"] = list(dict.fromkeys(filter(None, refused)))


def _add_writes(outcome: dict[str, Any], lines: list[str]) -> None:
    journal = outcome["journal"]
    when = max([outcome["elapsed_s"], *(event["t"] for event in journal)])
    for line in lines:
        journal.append({"seq": len(journal) + 1, "t": when, "kind": "commit", "tool": STATE, "args": line})
