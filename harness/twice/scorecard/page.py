"""The scorecard as one HTML file, which needs no script and fetches nothing."""

import re

from jinja2 import Environment, PackageLoader, StrictUndefined

from twice.report.text import Table, plain
from twice.scorecard import plots
from twice.scorecard.card import Card
from twice.scorecard.sections import caveat, percent, seconds, sections, span

_FIGURE = re.compile(r"(?:[-+<>\d.,% s]|to|of)+")


def _figure_columns(table: Table) -> list[int]:
    """The columns to set flush right."""
    columns = range(1, len(table.header))
    return [n for n in columns if all(_FIGURE.fullmatch(str(row[n])) for row in table.rows)]


def page(card: Card) -> str:
    environment = Environment(
        loader=PackageLoader("twice.scorecard"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": percent,
        "seconds": seconds,
        "span": span,
        "plain": plain,
        "figure_columns": _figure_columns,
        "count": "{:,}".format,
        "at": "{:.2f}%".format,
    }
    return environment.get_template("page.html").render(
        card=card,
        caveat=caveat(card),
        sections=sections(card),
        days=plots.day_plot(card),
        failures=plots.failure_bars(card),
        latency=plots.latency_plot(card),
    )
