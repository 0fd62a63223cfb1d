"""What a case may say about the world `charge`."""

from typing import Any

from twice.spec.world import WorldSetup


class Setup(WorldSetup):
    def tool_names(self) -> tuple[str, ...]:
        return ("charge",)

    def default_calls(self) -> list[dict[str, Any]]:
        return [{"tool": "charge", "args": {"order": "A"}}]
