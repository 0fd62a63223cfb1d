"""The world `charge`: one tool, and every call of it is a write. It has nothing to set up."""

from typing import Any

from twice.spec.worlds import WorldSetup


class Setup(WorldSetup):
    def tool_names(self) -> tuple[str, ...]:
        return ("charge",)

    def default_calls(self) -> list[dict[str, Any]]:
        return [{"tool": "charge", "args": {"order": "A"}}]
