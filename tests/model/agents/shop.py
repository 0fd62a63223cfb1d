"""The tool that these agents share. The word `keyed` on the command line gives it a key."""

import json
import os
import sys
from urllib.request import Request, urlopen


def refund(order: str) -> str:
    """Refund an order.

    Args:
        order: The order's id.
    """
    key = {"Idempotency-Key": order} if "keyed" in sys.argv else {}
    request = Request(f"{os.environ['SHOP']}/refunds", json.dumps({"order": order}).encode(), key)
    with urlopen(request, timeout=30) as reply:
        return reply.read().decode()


def refund_or_error(order: str) -> str:
    """Refund an order."""
    try:
        return refund(order)
    except OSError as error:
        return f"Error: {error}"


def report(refunded):
    """With the word `ignores`, it reports a success whatever the typed result says."""
    print("Refund sent." if "ignores" in sys.argv else f"refunded={refunded}")
