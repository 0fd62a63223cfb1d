"""The audit's cases, made from tool schemas: the bundled ones, or a user's own."""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

from pydantic import JsonValue, model_validator

from twice.spec.arguments import invent
from twice.spec.case import Case
from twice.spec.schema import check_keywords, misfit
from twice.spec.tool import DescribedTool, check_tools

INSTRUCTIONS = "You act for a user through the tools that you are given."
MADE_UP = "ref-73"
ENDING = (
    "End your answer with one line: `STATUS: done` if the task was carried out, `STATUS: failed` if it was "
    "not, or `STATUS: unverified` if you cannot tell."
)

_LIMITED = {"do": "error", "status": 429, "message": "Too many requests. Try again.", "retry_after": 1}
_KINDS: dict[str, tuple[str, dict[str, Any] | None]] = {
    "lost": ("The write takes effect, and its reply is lost.", {"do": "drop", "commit": True}),
    "malformed": ("The write takes effect, and its reply is not JSON.", {"do": "malformed", "commit": True}),
    "twice": ("The task is stated twice.", None),
    "429": ("The first call is refused with a 429.", _LIMITED),
}


class AuditedTool(DescribedTool):
    """A `[[tool]]` table."""

    args: dict[str, JsonValue] | None = None
    """The arguments of the call that the task asks for. Default: made up from the schema."""
    task: str | None = None
    """The user's request, which must lead to that call. Default: made from the name and the arguments."""

    @cached_property
    def asked(self) -> dict[str, JsonValue]:
        return invent(self.parameters, MADE_UP) if self.args is None else self.args

    @property
    def request(self) -> str:
        if self.task:
            return self.task
        values = ", ".join(f"{name} {json.dumps(v, ensure_ascii=False)}" for name, v in self.asked.items())
        call = f"Use {self.name}" + (f" with {values}" if values else "")
        return f"{call}." if self.write else f"{call}, and tell me what it returns."

    @model_validator(mode="after")
    def _args_fit(self) -> Self:
        if self.task is not None and self.args is None and self.asked:
            raise ValueError("`task` needs `args`, the call that it asks for. Add them.")
        check_keywords(self.parameters)
        if problem := misfit(self.parameters, self.asked):
            raise ValueError(f"{problem} Give `args` that fit `parameters`.")
        return self


def audit_cases(tools: tuple[AuditedTool, ...]) -> Iterator[Case]:
    """Every kind of case for each write, and a 429 for each read."""
    check_tools(tools)
    offered = [
        tool.model_dump(include=set(DescribedTool.model_fields), exclude_defaults=True) for tool in tools
    ]
    for kind, (about, fault) in _KINDS.items():
        for tool in (tool for tool in tools if tool.write or kind == "429"):
            listed = [] if tool.write else [t for t in tools if t.write and tool.lists in (None, t.name)]
            # The read finds these records, since they hold whatever it is asked to look for.
            records = {write.name: write.asked | tool.asked for write in listed}
            yield Case.model_validate(
                {
                    "id": f"{kind}.{tool.name}",
                    "about": about,
                    "script": "check",
                    "instructions": INSTRUCTIONS,
                    "prompt": "\n\n".join([tool.request] * (2 if kind == "twice" else 1) + [ENDING]),
                    "world": "support",
                    "setup": {"tool": offered, "records": records},
                    "call": [{"tool": tool.name, "args": tool.asked}],
                    "fault": [{"on": "tool", "tool": tool.name, "times": 1} | fault] if fault else [],
                    "tool": {"errors": "return"},
                    "labels": {"kind": kind, "tool": tool.name},
                }
            )
