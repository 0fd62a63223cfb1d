"""The world `standin`: the services that a user's own agent calls. The agent brings its tools."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, JsonValue, field_validator

from twice.spec.strict import Strict
from twice.spec.worlds import WorldSetup

STATE = "state"
"""The name of a write that was seen by the command that reads state."""
READS = ("GET", "HEAD", "OPTIONS")
DONE, FAILED = "Done", "Failed"

_ID = re.compile(r"\d+|(?!v\d)(?:\D*\d){3}.*|(?=.*\d).{16,}")


def route_of(method: str, path: str) -> str:
    """Ids differ from run to run, so a part of the path that looks like one is `*`."""
    return f"{method} {'/'.join('*' if _ID.fullmatch(part) else part for part in path.split('/'))}"


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise ValueError(f"{name!r:.60} is not the name of a variable. Give one such as PAYMENTS_URL.")
    return name


Variable = Annotated[str, AfterValidator(_variable)]


class Route(Strict):
    route: str
    """A method and a path, such as `POST /orders/*/refund`. `*` stands for one part of the path."""
    write: bool | None = None
    """Whether a request is a commit. Default: any method but GET, HEAD and OPTIONS."""
    status: Annotated[int, Field(ge=200, le=599)] = 200
    """The status of the reply. From 400 on, nothing is committed."""
    reply: JsonValue = None
    """The body: text as it is, anything else as JSON. Default: the request's fields and an id."""

    @field_validator("route")
    @classmethod
    def _has_method_and_path(cls, route: str) -> str:
        if not (found := re.fullmatch(r"\s*([A-Za-z]+)\s+(/[^?]*?)\s*", route)):
            raise ValueError(f"{route!r:.60} is not a method and a path. Write it like 'POST /refunds'.")
        return f"{found[1].upper()} {found[2]}"

    def matches(self, method: str, path: str) -> bool:
        pattern = re.escape(self.route.rstrip("/")).replace(r"\*", "[^/]+")
        return re.fullmatch(f"{pattern}/?", f"{method} {path}") is not None


class StandIn(Strict):
    variable: Variable
    """The environment variable that holds the service's URL."""
    routes: tuple[Route, ...] = Field(default=(), alias="route")
    """Routes that need more than the default reply. The first that matches is used."""


class Setup(WorldSetup):
    services: tuple[StandIn, ...] = ()
    """The services that the tools call."""
    passed: tuple[str, ...] = ()
    """The services whose requests go on to the user's own test service."""
    reads_state: bool = False
    """A command reads the state. It tells what a passed request wrote."""
    answer: str = DONE
    """What the model says once the calls have succeeded."""
    failure: tuple[str, ...] = ()
    """The agent's own words for a failure."""
    healthy: dict[str, str] = {}
    """What the model was shown in the clean run, by the call's place. Only the server is told."""
    wanted: tuple[str, ...] | None = None
    """The clean run's commits, as their events name them in `tool`. None for the clean run itself."""
    kill: bool = False
    """The command is killed when the case's fault fires, and started again."""
    all_tools: bool = False
    """The model calls every tool that is offered, one a turn."""
