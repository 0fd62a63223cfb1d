"""What is checked: a command, with what its flags and `twice.toml` say about it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from twice.checker.environment import MODEL_KEYS, MODEL_URLS, Secrets
from twice.checker.guard import allowed_host, host_of, is_local
from twice.errors import TwiceError
from twice.records.manifest import SubjectEntry
from twice.records.redact import Redactor
from twice.spec.config import FILE, Config, Service, load_config
from twice.spec.files import validate

SUBJECT = "agent"
"""Every command has this name in results, so that `twice diff` pairs a fix with what it fixes."""


@dataclass(frozen=True)
class Agent:
    command: tuple[str, ...]
    config: Config = field(default_factory=Config)
    allowed: tuple[str, ...] = ()
    virtual: bool = True
    options: tuple[str, ...] = ()
    """The flags that it was made from."""
    source: Path = FILE

    @cached_property
    def secrets(self) -> Secrets:
        return Secrets.of(os.environ, self.config.keep)

    @cached_property
    def redactor(self) -> Redactor:
        return Redactor(self.secrets.found.values())

    @property
    def passed(self) -> dict[str, str]:
        """The URL of each of the user's own test services, by its variable."""
        return {service.variable: service.url for service in self.config.services if service.url}

    @property
    def shares_state(self) -> bool:
        return bool(self.config.state or self.config.reset or self.passed)

    def _recorded(self, words: Sequence[str]) -> tuple[str, ...]:
        return self.redactor.command([self.secrets.replace(self._relative(word)) for word in words])

    def _relative(self, word: str) -> str:
        inside = word.removeprefix(f"{Path.cwd()}{os.sep}")
        return word if inside == word else os.path.join(os.curdir, inside)

    def entry(self) -> SubjectEntry:
        command, options = self._recorded(self.command), self._recorded(self.options)
        return SubjectEntry(
            framework=SUBJECT, profile="default", about="A user's command", command=command, options=options
        )


def _with_services(config: Config, variables: Sequence[str]) -> Config:
    services = {service.variable: service for service in config.services}
    for variable in variables:
        # Someone who writes NAME=URL may have a password in it, so only the name is repeated.
        if "=" in variable:
            raise TwiceError(f"--service: give only the variable's name, {variable.partition('=')[0]!r:.60}.")
        name, colon, preset = variable.partition(":")
        given = validate(Service, {"variable": name} | ({"preset": preset} if colon else {}), "--service")
        known = services.get(name, given)
        services[name] = known.model_copy(update={"preset": given.preset or known.preset})
    if taken := [name for name in services if name in (*MODEL_URLS, *MODEL_KEYS, "PATH")]:
        raise TwiceError(
            f"{taken[0]} cannot be a service. Name the variable that your tool takes its URL from."
        )
    return config.model_copy(update={"services": tuple(services.values())})


def describe_agent(
    command: Sequence[str],
    services: Sequence[str],
    hosts: Sequence[str],
    clock: str = "virtual",
    config: Path | None = None,
) -> Agent:
    """With no `config`, it reads `twice.toml` if that is there."""
    if os.name != "posix":
        raise TwiceError("a command can be checked only on Linux and macOS. On Windows, use WSL.")
    if not command:
        raise TwiceError("there is no command. Give it after two dashes, as in: -- python agent.py")
    source = config or FILE
    settings = _with_services(load_config(source) if config or FILE.exists() else Config(), services)
    allowed = tuple(dict.fromkeys(map(allowed_host, hosts)))
    flags = [("--service", name) for name in services] + [("--allow-host", host) for host in allowed]
    flags += [("--config", str(config))] if config else []
    flags += [("--clock", clock)] if clock == "real" else []
    options = tuple(word for flag in flags for word in flag)
    agent = Agent(tuple(command), settings, allowed, clock == "virtual", options, source)
    for variable, url in agent.passed.items():
        if not is_local(host := host_of(url)) and host not in allowed:
            raise TwiceError(
                f"{source}: service {variable} is passed on to {host}, which is not this machine. "
                f"If it is safe to write there, add --allow-host {host}."
            )
    return agent
