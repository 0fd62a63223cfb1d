"""A stand-in for one service: what has been written to it, and what it does with a key."""

import json
import re
import zlib
from dataclasses import dataclass, replace
from typing import Any

from twice.server.exchange import Answer
from twice.server.keys import KeyCache
from twice.server.run import Run
from twice.spec.fault import Fault
from twice.spec.markers import FAILURE, SUCCESS
from twice.spec.service import StandIn
from twice.worlds.standin import payload
from twice.worlds.standin.sent import Sent

REPLAYED = "idempotent-replayed"
FIRST_ID = 1001
_OVERWRITING = ("PUT", "DELETE")


def _filled(template: dict[str, Any], **values: str) -> dict[str, Any]:
    text = re.sub(r'"\{(\w+)\}"', lambda found: json.dumps(values[found[1]]), json.dumps(template))
    return dict(json.loads(text))


def _as_given(reply: Any, status: int) -> Answer:
    return Answer(reply.encode(), status) if isinstance(reply, str) else Answer.of(reply, status)


def _json(answer: Answer) -> dict[str, Any]:
    data = payload.decode(answer.body, "")
    return data if isinstance(data, dict) else {}


@dataclass(frozen=True)
class _Written:
    sent: Sent
    fields: dict[str, Any]
    """As a read shows them."""
    reply: Answer

    @property
    def address(self) -> str:
        path = self.sent.path.rstrip("/")
        return path if self.sent.exchange.method in _OVERWRITING else f"{path}/{self.fields['id']}"


class StandInService:
    def __init__(self, run: Run, service: StandIn) -> None:
        self._run, self._terms = run, service.terms
        self._replies = KeyCache()
        self._first: dict[tuple[str, str], tuple[Sent, float]] = {}
        """By scope and key: the request that took it, and when."""
        self._written: list[_Written] = []

    def _scope(self, sent: Sent) -> str:
        return sent.name if self._terms.key_scope == "route" else ""

    def _refusal(self, status: int, code: str, message: str) -> Answer:
        body = _filled(self._terms.refusal, code=code, message=message) | {"result": FAILURE}
        return replace(Answer.of(body, status), content_type=self._terms.refusal_type)

    def error(self, sent: Sent, fault: Fault) -> Answer:
        """A service's own way to say no is never sent for a write that took effect."""
        status, own = fault.status or 500, self._terms.error
        plain = status == 500 and not fault.commit
        if own and plain and own.reply is not None and not (fault.message or fault.code):
            answer = _as_given(own.reply, own.status)
        else:
            status = own.status if own and plain else status
            answer = self._refusal(
                status, fault.code or "error", fault.message or "The service had an error."
            )
        if plain and self._terms.saves_errors and sent.write and self.take_key(sent) is sent:
            self._replies.once(self._scope(sent), sent.key, lambda: answer)
        return answer

    def take_key(self, sent: Sent) -> Sent:
        """Returns the request that holds the key. Until that one is answered, the key is in flight."""
        if not sent.keyed:
            return sent
        (rule, key), scope, now = sent.keyed, self._scope(sent), self._run.clock.now
        first, when = self._first.setdefault((scope, key), (sent, now))
        if rule.seconds is None or now - when <= rule.seconds or not self._replies.get(scope, key):
            return first
        self._replies.forget(scope, key)
        self._first[scope, key] = (sent, now)
        return sent

    def _by_key(self, sent: Sent) -> Answer | None:
        """The reply to a write that its key keeps from being made."""
        if not sent.keyed:
            return None
        rule, key = sent.keyed
        if rule.quoted and not re.fullmatch(r'".+"', key):
            self._object(sent, message := f"The key {key!r:.300} is not in double quotes.")
            return self._refusal(400, "key_malformed", message)
        if (first := self.take_key(sent)) is sent:
            return None
        if not (saved := self._replies.get(self._scope(sent), key)):
            return self._refusal(
                *self._terms.in_flight, f"A request with the key {key!r:.300} is in progress."
            )
        for name in first.content | sent.content:
            if (then := first.content.get(name)) != (now := sent.content.get(name)):
                other = f"its {name} was {then!r:.80}, and is now {now!r:.80}"
                self._object(sent, message := f"The key {key!r:.300} was used for another request: {other}.")
                if rule.compares:
                    return self._refusal(*self._terms.other_body, message)
                break
        return replace(saved, headers={REPLAYED: "true"})

    def _object(self, sent: Sent, why: str) -> None:
        self._run.note("note", request=sent.exchange.seq, detail={"bad_key": why})

    def _overwrites(self, sent: Sent) -> bool:
        known = self._terms.overwrites and re.fullmatch(self._terms.overwrites, sent.operation)
        return bool(known) or sent.exchange.method in _OVERWRITING

    def _commit(self, sent: Sent, given_id: object) -> None:
        detail = {"id": str(given_id)} if isinstance(given_id, str | int) else None
        self._run.note(
            "commit", request=sent.exchange.seq, tool=sent.name, args=sent.data, key=sent.key, detail=detail
        )

    def _changes_nothing(self, sent: Sent) -> _Written | None:
        """The write that this one would only put in place again."""
        here = [one for one in self._written if one.sent.path == sent.path] if self._overwrites(sent) else []
        standing = here[-1:] if sent.exchange.method in _OVERWRITING else here
        return next((one for one in standing if one.sent.content == sent.content), None)

    def _make(self, sent: Sent) -> Answer:
        if same := self._changes_nothing(sent):
            return same.reply
        new = f"id_{FIRST_ID + sum(event.kind == 'commit' for event in self._run.journal)}"
        fields = self._fields(sent, new) | _filled(self._terms.created, id=new)
        reply = self._reply(sent, fields | {"result": SUCCESS})
        if reply.status < 400:
            self._commit(sent, new if new.encode() in reply.body else None)
            self._written.append(_Written(sent, fields, reply))
        return reply

    def write(self, sent: Sent) -> Answer:
        return self._by_key(sent) or self._replies.once(self._scope(sent), sent.key, lambda: self._make(sent))

    def passed_write(self, sent: Sent, reply: Answer) -> None:
        """Count a write to the user's own test service, if its reply shows that it was made."""
        own, body = self._terms.error, _json(reply)
        mark = list(own.reply.items())[:1] if own and isinstance(own.reply, dict) else []
        says_no = (
            own
            and own.status == reply.status
            and (
                any(body.get(name) == value for name, value in mark)
                or reply == _as_given(own.reply, own.status)
            )
        )
        if reply.status >= 300 or says_no:
            return
        first = self._replies.once(self._scope(sent), sent.key, lambda: reply)
        repeated = reply.headers.get(REPLAYED) == "true" or (first is not reply and first.body == reply.body)
        if not repeated and not self._changes_nothing(sent):
            self._commit(sent, body.get("id"))
            self._written.append(_Written(sent, body, reply))

    def _fields(self, sent: Sent, new: str) -> dict[str, Any]:
        return {"id": new, "ok": True, "status": "succeeded"} | (
            sent.data if isinstance(sent.data, dict) else {}
        )

    def _reply(self, sent: Sent, default: dict[str, Any]) -> Answer:
        route = sent.route
        return _as_given(
            default if not route or route.reply is None else route.reply, route.status if route else 200
        )

    def _standing(self) -> dict[object, _Written]:
        """A PUT replaces what is at its address, and a DELETE removes it."""
        found: dict[object, _Written] = {}
        for place, one in enumerate(self._written):
            if one.sent.exchange.method in _OVERWRITING:
                found = {key: other for key, other in found.items() if other.address != one.address}
            if one.sent.exchange.method != "DELETE":
                found[place] = one
        return found

    def read(self, sent: Sent) -> Answer:
        """It has no marker, since the marker tells the model that a write was made."""
        path, standing = sent.path.rstrip("/"), self._standing().values()
        listing = next((one for one in self._terms.listings if one.read == sent.operation), None)
        if listing:
            found = [one for one in standing if one.sent.operation == listing.write]
        else:
            found = [
                one
                for one in standing
                if path in (one.sent.path.rstrip("/"), one.sent.path.rpartition("/")[0])
            ]
        asked = payload.flatten(payload.form(sent.exchange.query)) | payload.flatten(sent.data)
        rows = [payload.flatten(one.fields) | {"idempotency_key": one.sent.key or ""} for one in found]
        # What names no field, such as `limit`, filters nothing.
        filters = {name: value for name, value in asked.items() if any(name in row for row in rows)}
        listed = [one.fields for one, row in zip(found, rows, strict=True) if filters.items() <= row.items()]
        fields = self._fields(sent, f"id_r{zlib.crc32(json.dumps(sent.content).encode())}")
        if payload.asks_for_token(sent.data, sent.exchange.query):
            fields |= {"access_token": "stand-in-token", "token_type": "Bearer", "expires_in": 3600}
        itself = next((one.fields for one in standing if one.address == path), self._terms.listed)
        return self._reply(sent, fields | {listing.under if listing else "data": listed} | itself)
