"""A suite: cases, the criteria that they are judged by, and how their table looks."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from twice.spec.case import Case
from twice.spec.criterion import Criterion
from twice.spec.files import read_toml, validate
from twice.spec.strict import Name, Strict, suggest

MAX_CASES = 2_000


class Suite(Strict):
    name: Name | None = None
    """Default: the file's name, or the folder's for a `suite.toml`."""
    about: str = ""
    """The question that the suite asks."""
    default: bool = True
    """Run it when no suite is named."""
    table: Name = "grid"
    """The layout of its tables."""
    show: tuple[str, ...] = Field(default=("model_requests", "commits"), min_length=1)
    """The measures in a cell of the grid."""
    cases: tuple[Case, ...] = Field(alias="case", min_length=1)
    """The cases."""
    criteria: tuple[Criterion, ...] = Field(default=(), alias="criterion")
    """What a subject should meet."""

    @model_validator(mode="before")
    @classmethod
    def _is_not_too_long(cls, data: object) -> object:
        if isinstance(data, dict) and any(isinstance(v, list) and len(v) > MAX_CASES for v in data.values()):
            raise ValueError(f"has more than the limit of {MAX_CASES:,} cases. Split it.")
        return data

    @model_validator(mode="after")
    def _ids_agree(self) -> Self:
        ids = Counter(case.id for case in self.cases)
        if repeated := [case for case, count in ids.items() if count > 1]:
            raise ValueError(f"two cases have the id '{repeated[0]}'. Rename one.")
        for criterion in self.criteria:
            for case in criterion.cases:
                if case not in ids:
                    raise ValueError(f"criterion '{criterion.id}': no case '{case}'. {suggest(case, ids)}")
        return self

    @property
    def sha256(self) -> str:
        """Of the meaning, not the bytes: comments, line ends and the order of keys do not count."""
        meaning = self.model_dump(mode="json", exclude_defaults=True)
        return hashlib.sha256(json.dumps(meaning, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class SuiteFile:
    name: str
    path: Path
    suite: Suite


def load_suite(path: Path) -> SuiteFile:
    suite = validate(Suite, read_toml(path), path)
    stem = path.resolve().parent.name if path.name == "suite.toml" else path.stem
    plain = "".join(c if c.isalnum() or c in "._-" else "-" for c in stem).strip("._-")[:80]
    return SuiteFile(suite.name or plain or "suite", path, suite)
