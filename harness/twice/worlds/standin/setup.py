"""What a case may say about the world `standin`."""

import re

from twice.spec.markers import DONE
from twice.spec.service import StandIn
from twice.spec.world import WorldSetup

STATE = "state"
"""The name of a write that was seen by the command that reads state."""
READS = ("GET", "HEAD", "OPTIONS")

_ID = re.compile(r"\d+|(?!v\d)(?:\D*\d){3}.*|(?=.*\d).{16,}")


def route_of(method: str, path: str) -> str:
    """Ids differ from run to run, so a part of the path that looks like one is `*`."""
    return f"{method} {'/'.join('*' if _ID.fullmatch(part) else part for part in path.split('/'))}"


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
