"""The failures that a user is told about in a line or two, and the exit codes."""

import re
from enum import IntEnum


class Exit(IntEnum):
    FINE = 0
    FOUND = 1
    """A violation or a mismatch."""
    BAD_INPUT = 2
    INCONCLUSIVE = 3
    INTERRUPTED = 130


class TwiceError(Exception):
    """The message says what is wrong, where, and what to do. It is shown without a traceback."""

    exit_code = Exit.BAD_INPUT


class InconclusiveError(TwiceError):
    """The input was fine, but nothing could be measured."""

    exit_code = Exit.INCONCLUSIVE


def from_os_error(error: OSError) -> TwiceError:
    if error.args and isinstance(failures := error.args[0], list):
        # The copy of a folder lists a source, a target and a reason for each file that failed.
        error = OSError(None, re.sub(r"^\[Errno \d+\] |: '.*", "", failures[0][2]), failures[0][1])
    where = f"{error.filename}: " if error.filename else ""
    return TwiceError(f"{where}{error.strerror or error}. Put that right and run the command again.")
