"""One request to a service, as the service understands it."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import quote_plus

from twice.server.exchange import Exchange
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
    route: Route | None = None

    @property
    def operation(self) -> str:
        return self.path.rstrip("/").rpartition("/")[2]

    @cached_property
    def keyed(self) -> tuple[KeyRule, str] | None:
        places = {"header": self.exchange.headers, "query": payload.form(self.exchange.query)}
        for rule in self.service.key_rules(self.route):
            given = payload.flatten(self.data) if rule.kind == "body" else places[rule.kind]
            key = given.get(rule.name.lower() if rule.kind == "header" else rule.name)
            if key and key != "null":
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
        return {"path": f"{self.exchange.method} {self.path}"} | query | payload.flatten(body)

    def with_key(self, new: str) -> tuple[dict[str, str], str, bytes]:
        """Its headers, query and body, with another key. Nothing else changes, and quotes stay."""
        headers, query, body = self.exchange.headers, self.exchange.query, self.exchange.body
        if not self.keyed:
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
    routes = (route for one in paths for route in service.routes if covers(route.route, f"{method} {one}"))
    route = next(routes, None)
    name = setup.route_name(setup.full_name(service, route.route if route else route_of(method, paths[0])))
    known = service.terms.reads and re.fullmatch(service.terms.reads, paths[0].rpartition("/")[2])
    write = not (known or payload.only_reads(method, headers, exchange.query, data))
    return Sent(
        exchange,
        service,
        name,
        paths[0],
        data,
        write if not route or route.write is None else route.write,
        route,
    )
