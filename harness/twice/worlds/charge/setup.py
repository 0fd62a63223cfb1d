"""What a case may say about the world `charge`."""

from typing import Any, Literal

from twice.spec.world import WorldSetup


class Setup(WorldSetup):
    shape: Literal["order", "order-and-cents", "optional-order"] = "order"
    """The arguments of `charge`: an order, an order and a number of cents, or an order with a default."""

    def tool_names(self) -> tuple[str, ...]:
        return ("charge",)

    def default_calls(self) -> list[dict[str, Any]]:
        return [
            {
                "tool": "charge",
                "args": {"order": "A"} | ({"cents": 12345} if self.shape == "order-and-cents" else {}),
            }
        ]
