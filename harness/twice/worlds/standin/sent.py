"""One request to a service, as the service understands it."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import quote_plus

from twice.server.exchange import Answer, Exchange
from twice.spec.preset import KeyRule
from twice.spec.service import Route, StandIn, covers
from twice.worlds.standin import payload
from twice.worlds.standin.setup import Setup, route_of


@dataclass(frozen=True)
class Sent:
    exchange: Exchange
    service: StandIn
    name: str
    """Of its route, as events and faults give it."""
    path: str
    """Under the service's URL. For AWS it is the operation."""
    data: Any
    write: bool
    routes: tuple[Route, ...] = ()
    """Those of twice.toml that match it."""
    overwrites: bool = False
    """Sent again unchanged, it changes nothing."""
    lists: str | None = None
    """A pattern of the operations whose writes it reads, if not those to its own path."""
    takes: Collection[str] | None = None
    """The arguments of its tool, where they are known. A server ignores any other."""
    recorded: Answer | None = None
    """What a test service answered to it, in a recording."""
    recorded_after: int = 0
    """How many writes had been made then."""

    @property
    def route(self) -> Route | None:
        return self.routes[0] if self.routes else None

    @property
    def method(self) -> str:
        return self.exchange.method

    @property
    def address(self) -> str:
        return self.service.variable + self.path.rstrip("/")

    @cached_property
    def ids(self) -> set[str]:
        """The parts of its path that stand for an id."""
        parts = zip(self.name.split("/")[1:], self.path.split("/")[1:], strict=False)
        return {part for shape, part in parts if "*" in shape}

    @cached_property
    def fields(self) -> dict[str, str]:
        """Of its query and its body."""
        return payload.flatten(payload.form(self.exchange.query)) | payload.flatten(self.data)

    @property
    def operation(self) -> str:
        return self.path.rstrip("/").rpartition("/")[2]

    @cached_property
    def keyed(self) -> tuple[KeyRule, str] | None:
        places = {"header": self.exchange.headers, "query": payload.form(self.exchange.query)}
        for rule in self.service.key_rules(self.route):
            given = payload.flatten(self.data) if rule.kind == "body" else places[rule.kind]
            key = given.get(rule.name.lower() if rule.kind == "header" else rule.name)
            if key and key != "null" and (self.takes is None or rule.name.split(".")[0] in self.takes):
                return rule, str(key)
        return None

    @property
    def key(self) -> str | None:
        return self.keyed[1] if self.keyed else None

    @cached_property
    def content(self) -> dict[str, str]:
        """All that a service compares when a key comes again."""
        body = payload.digest(self.exchange.body) if self.data is None else self.data
        query = payload.flatten(payload.form(self.exchange.query), "query")
        return {"path": f"{self.method} {self.path}"} | query | payload.flatten(body)

    def with_key(self, new: str) -> tuple[dict[str, str], str, bytes]:
        """Its headers, query and body, with another key. Nothing else changes, and quotes stay."""
        headers, query, body = self.exchange.headers, self.exchange.query, self.exchange.body
        if not self.keyed or not self.keyed[0].is_only_a_key:
            return headers, query, body
        rule, key = self.keyed
        if rule.kind == "header":
            return headers | {rule.name.lower(): f'"{new}"' if key[0] == key[-1] == '"' else new}, query, body
        name = re.escape(rule.name.rpartition(".")[2])
        in_form = rf"(?:^|&)(?:{name}|{re.escape(quote_plus(rule.name))})=", "[^&]*"
        if rule.kind == "query":
            return headers, _put(query, new, in_form), body
        as_json = "|".join(re.escape(json.dumps(key, ensure_ascii=plain)[1:-1]) for plain in (True, False))
        in_json, in_part = (
            (rf'"{name}"\s*:\s*"', f'(?:{as_json})(?=")'),
            (rf'name="{name}"\r\n(?:.+\n)*?\r\n', "[^\r]*"),
        )
        text = _put(body.decode(errors="surrogateescape"), new, in_form, in_json, in_part)
        return headers, query, text.encode(errors="surrogateescape")


def _put(text: str, new: str, *places: tuple[str, str]) -> str:
    for before, value in places:
        text = re.sub(f"({before}){value}", rf"\g<1>{new}", text)
    return text


def read_request(exchange: Exchange, setup: Setup, service: StandIn, path: str) -> Sent:
    method, headers = exchange.method, exchange.headers
    data = payload.decode(exchange.body, headers.get("content-type", ""))
    paths = [f"/{operation}", path] if (operation := payload.aws_operation(headers)) else [path]
    routes = tuple(
        route for one in paths for route in service.routes if covers(route.route, f"{method} {one}")
    )
    shape = routes[0].route if routes else route_of(method, paths[0])
    reads, overwrites = (
        bool(pattern and re.fullmatch(pattern, paths[0].rstrip("/").rpartition("/")[2]))
        for pattern in (service.terms.reads, service.terms.overwrites)
    )
    write = not (reads or payload.only_reads(method, headers, exchange.query, data))
    if routes and routes[0].write is not None:
        write = routes[0].write
    name = setup.route_name(setup.full_name(service, shape))
    return Sent(exchange, service, name, paths[0], data, write, routes, overwrites)
