"""`twice scorecard`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Format(StrEnum):
    TABLE = "table"
    MARKDOWN = "markdown"
    HTML = "html"
    JSON = "json"


class DateOrder(StrEnum):
    DMY = "dmy"
    MDY = "mdy"


class Decimal(StrEnum):
    POINT = "point"
    COMMA = "comma"


_BY_SUFFIX = {".md": Format.MARKDOWN, ".html": Format.HTML, ".htm": Format.HTML, ".json": Format.JSON}


def command(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...", help="Telemetry exports, results folders, or - for standard input."
        ),
    ],
    format_: Annotated[
        Format | None,
        typer.Option("--format", case_sensitive=False, help="Default: what --out's name says, else table."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here, not to standard output.")
    ] = None,
    since: Annotated[str | None, typer.Option(metavar="WHEN", help="The first UTC day, or instant.")] = None,
    until: Annotated[
        str | None, typer.Option(metavar="WHEN", help="The last UTC day, or the first instant left out.")
    ] = None,
    bench: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Fill the layers that telemetry cannot from these results."),
    ] = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Compare with earlier telemetry, or a JSON scorecard.")
    ] = None,
    map_: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="FIELD=COLUMN", help="Say which column holds a field."),
    ] = None,
    status: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=MEANING", help="A status means started, waiting, retrying, success or failed."
        ),
    ] = None,
    category: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=KIND", help="A category is transient, contract, ambiguous, gate or unknown."
        ),
    ] = None,
    environment: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="An environment to keep. Default: production.")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="The zone of times that name none. Default: UTC.")
    ] = None,
    date_order: Annotated[
        DateOrder | None, typer.Option(case_sensitive=False, help="How to read a date like 01/02/2026.")
    ] = None,
    decimal: Annotated[
        Decimal | None, typer.Option(case_sensitive=False, help="The decimal mark in a number like 1,234.")
    ] = None,
) -> None:
    """Score production tool-call telemetry, in five layers."""
    from dataclasses import replace

    from twice.scorecard import options, output
    from twice.scorecard.read.columns import check_fields
    from twice.scorecard.score import score
    from twice.scorecard.vocabulary import PRODUCTION, Kind, State, word

    chosen = options.Options(
        columns=check_fields(options.pairs("--map", map_ or (), "action=tool_name")),
        statuses=options.meanings("--status", status or (), State),
        categories=options.meanings("--category", category or (), Kind),
        environments=frozenset(map(word, environment)) if environment else PRODUCTION,
        since=options.bound("--since", since),
        until=options.bound("--until", until, end=True),
        zone=options.zone(timezone),
        day_first=date_order is DateOrder.DMY if date_order else None,
        decimal_mark={Decimal.POINT: ".", Decimal.COMMA: ","}[decimal] if decimal else None,
    )
    if out:
        output.check_target(out, [*files, *filter(None, [baseline])])
    card = score(files, chosen, bench)
    if baseline:
        from twice.scorecard.baseline import compare, read_baseline

        card = replace(card, baseline=compare(card, read_baseline(baseline, chosen)))
    by_name = _BY_SUFFIX.get(out.suffix.lower()) if out else None
    output.write(output.render(card, format_ or by_name or Format.TABLE), out)
