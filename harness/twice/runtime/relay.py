"""Answering the server's requests for a real model's replies: from an endpoint, or from earlier records.

The key stays here. Each reply goes into the journal with a digest of the conversation that it answers.
"""

import asyncio
import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Protocol

import httpx
from pydantic import TypeAdapter

from twice.records.read import Results
from twice.runtime.channel import Message
from twice.runtime.plan import Planned
from twice.runtime.server import Answerer
from twice.server.conversation import Conversation
from twice.server.wire import chat_upstream

WAITS_BEFORE_RETRY = (1.0, 4.0, 16.0)
LONGEST_WAIT = 60
TIMEOUT_SECONDS = 600
OUTAGES_IN_A_ROW = 3

_CONVERSATION = TypeAdapter(Conversation)


class NoReplyError(Exception):
    """The run is `invalid`: this is never held against the model."""


class Source(Protocol):
    async def reply(self, group: Sequence[Planned], digest: str, asked: Conversation) -> Message:
        """`reply`, and `free` if it cost nothing."""


class Endpoint:
    def __init__(self, base_url: str, model: str, key: str | None, budget: int) -> None:
        self.requests = 0
        self._url = f"{base_url.rstrip('/').removesuffix('/chat/completions')}/chat/completions"
        self._model, self._budget = model, budget
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._client = httpx.AsyncClient(headers=headers, timeout=httpx.Timeout(TIMEOUT_SECONDS, connect=20))
        self._outages = 0
        self._closed: str | None = None
        """Why no further request is worth sending."""

    async def _post(self, body: Message) -> httpx.Response:
        if self.requests >= self._budget:
            self._closed = (
                self._closed or f"the budget of {self._budget} requests is spent; repeat the command to go on"
            )
        if self._closed:
            raise NoReplyError(self._closed)
        self.requests += 1
        return await self._client.post(self._url, json=body)

    async def reply(self, group: Sequence[Planned], digest: str, asked: Conversation) -> Message:
        body = chat_upstream.request(asked, self._model)
        for wait in (*WAITS_BEFORE_RETRY, None):
            asked_to_wait = ""
            try:
                response = await self._post(body)
                if response.is_success:
                    reply = chat_upstream.parse_reply(response.json())
                    self._outages = 0
                    return {"reply": asdict(reply)}
                said = " ".join(response.text.split())[:200]
                problem = f"the model's endpoint answered {response.status_code}: {said}"
                self._refuse_hopeless(response.status_code, problem)
                asked_to_wait = response.headers.get("retry-after", "")
            except httpx.HTTPError as error:
                problem = f"the model's endpoint could not be reached ({type(error).__name__})"
            except ValueError:
                problem = "the model's endpoint sent no chat completion; check --base-url"
            if wait is not None:
                await asyncio.sleep(
                    min(int(asked_to_wait), LONGEST_WAIT) if asked_to_wait.isdecimal() else wait
                )
        self._outages += 1
        if self._outages >= OUTAGES_IN_A_ROW:
            self._closed = problem
        raise NoReplyError(problem)

    def _refuse_hopeless(self, status: int, problem: str) -> None:
        if status in (401, 403, 404):
            self._closed = f"{problem}; check --model, --base-url and TWICE_API_KEY"
        if status < 500 and status not in (408, 409, 429):
            raise NoReplyError(self._closed or problem)


class Replay:
    def __init__(self, results: Results) -> None:
        self._replies = {
            (record.run, note.detail["digest"]): note.detail["reply"]
            for record in results.records
            for note in record.events("note", "model")
            if note.detail and "digest" in note.detail
        }

    async def reply(self, group: Sequence[Planned], digest: str, asked: Conversation) -> Message:
        for planned in group:
            if (planned.run, digest) in self._replies:
                return {"reply": self._replies[planned.run, digest], "free": True}
        raise NoReplyError("the records under --replay hold no reply to this conversation")


class ModelRelay:
    """Within a group, the same conversation gets the same reply, so a pair differs only as its worlds do."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def for_group(self, group: Sequence[Planned]) -> Answerer:
        told: dict[str, Message] = {}

        async def answer(kind: str, body: Message) -> Message:
            digest = hashlib.sha256(json.dumps([body["messages"], body["tools"]]).encode()).hexdigest()[:16]
            if digest in told:
                return told[digest] | {"free": True}
            try:
                reply = await self._source.reply(group, digest, _CONVERSATION.validate_python(body))
            except NoReplyError as error:
                return {"failure": str(error)}
            told[digest] = reply | {"digest": digest}
            return told[digest]

        return answer
