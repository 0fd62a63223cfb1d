"""What a real model's replies cost. A reply that was shared within a pair, or replayed, cost nothing."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from twice.records.model import RunRecord


@dataclass(frozen=True)
class Spent:
    replies: int
    input_tokens: int
    output_tokens: int


def spent(records: Iterable[RunRecord]) -> Spent:
    notes = [note.detail for record in records for note in record.events("note", "model") if note.detail]
    paid: list[Any] = [note["reply"] for note in notes if "reply" in note and not note.get("free")]
    return Spent(
        len(paid), *(sum(reply[name] for reply in paid) for name in ("input_tokens", "output_tokens"))
    )
