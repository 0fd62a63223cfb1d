"""The tool that the agents here share: three writes, each with a key."""

import json
import os
from urllib.request import Request, urlopen


def settle(order: str) -> str:
    """Open a ticket, refund the order and mail the customer."""
    for what in ("tickets", "refunds", "mail"):
        headers = {"Idempotency-Key": f"{what}-{order}", "Content-Type": "application/json"}
        request = Request(f"{os.environ['SHOP']}/{what}", json.dumps({"order": order}).encode(), headers)
        with urlopen(request, timeout=30) as reply:
            said = reply.read().decode()
    return said
