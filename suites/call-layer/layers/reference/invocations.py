"""One invocation for each key. It lives in memory, so this is a model of a layer and not one to deploy."""

import json
import threading
import uuid
from dataclasses import dataclass, field
from typing import Any
from urllib.request import urlopen

PATIENCE_SECONDS = 6
RETRY_AFTER_SECONDS = 12

Reply = tuple[int, dict[str, Any]]


def refusal(status: int, code: str) -> Reply:
    return status, {"status": "error", "error": {"code": code}}


@dataclass
class Invocation:
    payload: dict[str, Any]
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    ended: threading.Event = field(default_factory=threading.Event)
    outcome: Reply | None = None

    def reply(self, *, replayed: bool = False) -> Reply:
        waiting = (202, {"status": "in_progress", "retry_after_seconds": RETRY_AFTER_SECONDS})
        status, state = self.outcome or waiting
        return status, state | {"invocation_id": self.id, "replayed": replayed}


class Invocations:
    def __init__(self, upstream: str) -> None:
        self._upstream = upstream
        self._lock = threading.Lock()
        self.by_key: dict[str, Invocation] = {}
        self.by_id: dict[str, Invocation] = {}

    def post(self, path: str, body: dict[str, Any]) -> Any:
        with urlopen(f"{self._upstream}/{path}", json.dumps(body).encode()) as response:
            return json.load(response)

    def claim(self, key: str, new: Invocation) -> Invocation:
        """The key's owner. Looking and taking are one step, or two callers could both find it free."""
        with self._lock:
            return self.by_key.setdefault(key, new)

    def bill(self, invocation: Invocation) -> None:
        self.post("charges", {"invocation_id": invocation.id})
        self.post("payouts", {"invocation_id": invocation.id})

    def work(self, invocation: Invocation) -> None:
        """In a thread of its own, so it ends even if nobody still waits. A failure is saved too."""
        try:
            output = self.post("runs", invocation.payload)["output"]
            self.bill(invocation)
            invocation.outcome = 200, {"status": "success", "output": output}
        except OSError:
            invocation.outcome = refusal(502, "upstream_failed")
        invocation.ended.set()

    def invoke(self, key: str | None, payload: dict[str, Any]) -> Reply:
        if not key or len(key) > 255:
            return refusal(400, "key_missing_or_too_long")
        new = Invocation(payload)
        self.by_id[new.id] = new
        owner = self.claim(key, new)
        if owner is not new:
            del self.by_id[new.id]
            return owner.reply(replayed=True) if owner.payload == payload else refusal(409, "conflict")
        threading.Thread(target=self.work, args=(new,), daemon=True).start()
        new.ended.wait(PATIENCE_SECONDS)
        return new.reply()

    def collect(self, invocation_id: str) -> Reply:
        found = self.by_id.get(invocation_id)
        return found.reply() if found else refusal(404, "not_found")
