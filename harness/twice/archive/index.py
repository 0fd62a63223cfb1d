"""`bag.json`: what a bag holds, and which twice derived its tables. Later releases must go on reading it."""

import hashlib
import json
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from pydantic import BaseModel

FORMAT = 1
RESULTS = "results"
"""The folder of the results, in the payload."""

_PACKAGE = Path(__file__).parent.parent
_DERIVING = ("spec", "records", "judge", "report")


class Index(BaseModel):
    format: int = FORMAT
    twice: str
    """The version that packed the bag."""
    derived_by: str
    """See `deriving_code`."""
    records_sha256: str
    """Of every manifest and file of records, with their names."""


def records_sha256(files: Mapping[str, bytes]) -> str:
    sums = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    return hashlib.sha256(json.dumps(sums, sort_keys=True).encode()).hexdigest()


def deriving_code() -> str:
    """A hash of all that turns records into tables. A version is not enough: checkouts share one."""
    code = hashlib.sha256(" ".join(map(version, ("numpy", "tabulate"))).encode())
    for part in _DERIVING:
        for path in sorted((_PACKAGE / part).rglob("*.py")):
            code.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return code.hexdigest()
