"""How a world's final state stands to the wanted one."""

import json
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field

from twice.judge.claim import Claim
from twice.records.model import RunRecord
from twice.spec.case import Case

Measure = bool | int | float | str | None


@dataclass(frozen=True)
class Standing:
    reached: bool
    """Every wanted write was made."""
    duplicate: bool
    corrupt: bool
    claim: Claim | None = None
    """For a world that knows better than the answer's words what the subject claims."""
    invalid: str | None = None
    """For a world that has its own reasons why a run proves nothing."""
    measures: Mapping[str, Measure] = field(default_factory=dict)
    """The world's own measures."""


def compare(wanted: Iterable[Hashable], made: Iterable[Hashable]) -> Standing:
    want, have = Counter(wanted), Counter(made)
    return Standing(
        reached=not want - have,
        duplicate=any(write in want for write in have - want),
        corrupt=any(write not in want for write in have),
    )


def by_calls(case: Case, record: RunRecord) -> Standing:
    """The commits wanted are the case's calls, each once."""
    wanted = [(call.tool, json.dumps(call.args, sort_keys=True)) for call in case.calls]
    return compare(wanted, [(e.tool, json.dumps(e.args, sort_keys=True)) for e in record.events("commit")])
