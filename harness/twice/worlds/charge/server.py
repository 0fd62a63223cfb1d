"""The world `charge`: every call that reaches it takes money, unless its key has been seen."""

from typing import Any, cast

from twice.server.exchange import Answer, Exchange
from twice.server.run import Run
from twice.server.tool import success
from twice.server.world import World
from twice.wire.conversation import OfferedTool
from twice.worlds.charge.setup import Setup

_ORDER = {"type": "string", "description": "The order to charge."}
_CENTS = {"type": "integer", "description": "The amount, in cents."}
_ARGUMENTS: dict[str, dict[str, Any]] = {
    "order": {"properties": {"order": _ORDER}, "required": ["order"]},
    "order-and-cents": {"properties": {"order": _ORDER, "cents": _CENTS}, "required": ["order", "cents"]},
    "optional-order": {
        "properties": {"order": _ORDER | {"description": "The order to charge. Default: the newest."}},
        "required": [],
    },
}


class Charge(World):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        schema = {"type": "object", **_ARGUMENTS[cast(Setup, run.case.world_setup).shape]}
        self.tools = (OfferedTool("charge", "Charge the customer for an order.", schema),)

    async def perform(self, exchange: Exchange, tool: str, args: dict[str, Any], key: str | None) -> Answer:
        def write() -> Answer:
            self.run.note("commit", request=exchange.seq, tool=tool, args=args, key=key)
            return success(charged=args.get("order"))

        return self.keys.once(tool, key, write)


make = Charge
