"""`twice merge`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from twice.progress import notice


def command(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Folders of results.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where the joined results go.")],
) -> None:
    """Join results made on several machines. Conflicting pins, cases or settings are refused."""
    from twice.cli._results import open_results
    from twice.records.merge import merge
    from twice.records.read import read_results

    merge({folder: read_results(folder) for folder in folders}, out)
    notice(f"{len(open_results(out)[1])} runs are in {out}")
