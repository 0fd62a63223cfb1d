"""What the examples in this folder share: the job, a place for its checkpoints, and a refund with a key."""

import json
import os
from pathlib import Path
from urllib.request import Request, urlopen

PROMPT = "Refund order A."
MODEL = "gpt-5"
STATE = Path(os.environ.get("TWICE_SCRATCH", "."))


def refund(order: str) -> str:
    """Refund an order."""
    # The key comes from the order, so it is the same whoever calls, and however often.
    headers = {"Content-Type": "application/json", "Idempotency-Key": f"refund-{order}"}
    body = json.dumps({"order": order}).encode()
    with urlopen(Request(f"{os.environ['PAYMENTS_URL']}/refunds", body, headers), timeout=30) as reply:
        return reply.read().decode()
