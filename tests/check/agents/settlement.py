"""One tool with three keyed writes, for the same agent on each framework."""

import json
import os
from urllib.request import Request, urlopen

PROMPT = "Settle order A."


def settle(order: str) -> str:
    """Open a ticket, refund the order and tell the customer."""
    for what in ("tickets", "refunds", "mail"):
        headers = {"Content-Type": "application/json", "Idempotency-Key": f"{what}-{order}"}
        request = Request(f"{os.environ['SHOP']}/{what}", json.dumps({"order": order}).encode(), headers)
        with urlopen(request, timeout=30) as reply:
            said = reply.read().decode()
    return said
