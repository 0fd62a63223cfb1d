"""One tool with three keyed writes, or those that the command's arguments name."""

import json
import os
import sys
from urllib.request import Request, urlopen

PROMPT = "Settle order A."


def settle(order: str) -> str:
    """Open a ticket, refund the order and tell the customer."""
    for what in sys.argv[1:] or ("tickets", "refunds", "mail"):
        headers = {"Content-Type": "application/json", "Idempotency-Key": f"{what}-{order}"}
        request = Request(f"{os.environ['SHOP']}/{what}", json.dumps({"order": order}).encode(), headers)
        with urlopen(request, timeout=30) as reply:
            said = reply.read().decode()
    return said
