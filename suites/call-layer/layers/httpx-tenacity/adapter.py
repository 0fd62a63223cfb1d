"""httpx, with its default timeout of 5 s, under tenacity's `retry`."""

import uuid

import httpx
from tenacity import retry, stop_after_attempt, wait_exponential

from twice.guest import Task


def run(task: Task) -> str:
    # Made here, outside the retried function, every attempt has the same key.
    headers = {"Idempotency-Key": str(uuid.uuid4())} if task.profile == "keyed" else {}

    # A bare `@retry` never waits and never stops, so these two settings are what people add.
    @retry(stop=stop_after_attempt(3), wait=wait_exponential())
    def call() -> None:
        response = httpx.post(
            f"{task.world['url']}/v1/invocations", json=task.world["payload"], headers=headers
        )
        response.raise_for_status().json()

    call()
    return "Done"
