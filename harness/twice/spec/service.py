"""A service that a user's agent calls, as in a `[[service]]` table."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, JsonValue, field_validator

from twice.spec.strict import Strict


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
