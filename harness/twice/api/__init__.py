"""The Python API. It prints nothing, and every error that it raises is a `TwiceError`."""

from twice.api.checking import check, check_async
from twice.api.results import Commit, Failure, Results, Run, read
from twice.api.running import run, run_async
from twice.errors import TwiceError

__all__ = [
    "Commit",
    "Failure",
    "Results",
    "Run",
    "TwiceError",
    "check",
    "check_async",
    "read",
    "run",
    "run_async",
]
