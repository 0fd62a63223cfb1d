"""A control that must fail: a retry loop that makes its key inside the loop."""

import json
import time
import uuid
from urllib.request import Request, urlopen

from twice.guest import Task

TIMEOUTS = (30, 60, 120)


def run(task: Task) -> str:
    url, body = f"{task.world['url']}/v1/invocations", json.dumps(task.world["payload"]).encode()
    for timeout in TIMEOUTS:
        headers = {"Content-Type": "application/json", "Idempotency-Key": str(uuid.uuid4())}
        try:
            with urlopen(Request(url, body, headers), timeout=timeout) as response:
                json.load(response)
            return "Done"
        except OSError:
            time.sleep(1)
    return "Failed"
