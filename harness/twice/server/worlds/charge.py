"""The world `charge`: every call that reaches it takes money, unless its key has been seen."""

from typing import Any

from twice.server.exchange import Answer, Exchange
from twice.server.run import Run
from twice.server.tool import success
from twice.server.worlds import World
from twice.wire.conversation import OfferedTool

SCHEMA = {
    "type": "object",
    "properties": {"order": {"type": "string", "description": "The order to charge."}},
    "required": ["order"],
}


class Charge(World):
    tools = (OfferedTool("charge", "Charge the customer for an order.", SCHEMA),)

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._saved: dict[str, Answer] = {}

    async def perform(self, exchange: Exchange, tool: str, args: dict[str, Any], key: str | None) -> Answer:
        if key in self._saved:
            return self._saved[key]
        self.run.note("commit", request=exchange.seq, tool=tool, args=args, key=key)
        answer = success(charged=args.get("order"))
        if key:
            self._saved[key] = answer
        return answer


make = Charge
