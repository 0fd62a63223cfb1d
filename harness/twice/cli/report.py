"""`twice report`."""

from pathlib import Path
from typing import Annotated

import typer

from twice.cli import _options as options
from twice.errors import TwiceError

PAGE = "report.html"


def command(
    folder: options.ResultsArgument,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help=f"Where the page goes. Default: DIR/{PAGE}.")
    ] = None,
) -> None:
    """Write results as one HTML file that works offline, and print its path."""
    from twice.progress import notice
    from twice.records.read import REFERENCE, read_results
    from twice.report.page import page
    from twice.report.show import caveats
    from twice.report.summary import Summary
    from twice.report.text import plain
    from twice.spec.files import replacing

    target = out / PAGE if out and out.is_dir() else out or folder / PAGE
    if target.is_file() and target.suffix.lower() not in (".html", ".htm"):
        raise TwiceError(
            f"--out {target}: is there already and is not a page. Name a file that ends in .html."
        )
    summary = Summary(read_results(folder))
    warnings = caveats(summary.results)
    for warning in warnings:
        notice(plain(warning))
    beside = (
        summary.beside(Summary(read_results(folder / REFERENCE))) if (folder / REFERENCE).is_dir() else []
    )
    names = dict.fromkeys(place.file for place in summary.results.places.values())
    text = page(summary, {name: (folder / name).read_bytes() for name in names}, warnings, beside)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target) as draft:
            draft.write_bytes(text.encode(errors="replace"))
    except OSError as error:
        raise TwiceError(
            f"{target}: cannot be written ({error.strerror}). Give --out another file."
        ) from None
    print(target)
