"""The arguments that several commands take, each spelled and explained once."""

import os
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from twice.errors import TwiceError

ResultsArgument = Annotated[Path, Argument(metavar="DIR", help="A folder of results.", show_default=False)]
Subjects = Annotated[
    list[str] | None,
    Option("--framework", "-f", metavar="NAME[:PROFILE]|DIR", help="A subject. Default: each suite's own."),
]
Suites = Annotated[
    list[str] | None,
    Option("--suite", "-s", metavar="SUITE|FILE", help="A suite. Default: the default suites."),
]
Cases = Annotated[
    list[str] | None, Option("--case", "-c", metavar="CASE", help="Only this case, or those with this label.")
]
Out = Annotated[
    Path | None, Option(metavar="DIR", help="Where the results go, or go on. Default: a new folder in runs/.")
]
Jobs = Annotated[
    int | None,
    Option(
        metavar="N",
        min=1,
        help="Runs at work at once; one that only waits is not counted. Default: the cores.",
    ),
]
RuntimeName = Annotated[
    Literal["auto", "docker", "local"], Option("--runtime", help="Where the server and the subjects run.")
]
ClockOption = Annotated[Literal["virtual", "real"], Option(help="Whether idle time is skipped.")]
Fresh = Annotated[bool, Option("--fresh", help="Start a new process for each run, not a fork.")]
Seed = Annotated[int, Option(metavar="N", help="Each run's seed is made from this one.")]
Format = Annotated[Literal["table", "markdown", "csv", "json"], Option("--format", help="How to print.")]


def make_way(path: Path | None, flag: str) -> None:
    """Refuse, before any run, a file that could not be written after them."""
    if not path:
        return
    if path.is_dir():
        raise TwiceError(f"{path}: is a folder. Give {flag} a file.")
    if not all(parent.is_dir() for parent in path.parents if parent.exists()):
        raise TwiceError(f"{path}: is inside a file. Give {flag} another path.")
    missing = [place for place in (path, *path.parents) if not os.path.lexists(place)]
    try:
        if missing:
            missing[-1].touch()
            missing[-1].unlink()
        elif path.is_file():
            path.open("ab").close()
    except OSError as error:
        raise TwiceError(f"{path}: cannot be written ({error.strerror}). Give {flag} another path.") from None
