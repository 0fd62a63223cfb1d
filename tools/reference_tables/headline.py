"""The README's table, and each framework's fixes: the records joined with what frameworks/ says."""

from collections.abc import Callable, Sequence

from twice.judge.baseline import Key
from twice.judge.findings import retry_layers
from twice.judge.verdict import VIOLATIONS, Judged
from twice.records.manifest import Manifest
from twice.report.columns import Column
from twice.report.groups import Group, groups
from twice.report.overview import headline_columns
from twice.report.summary import Summary
from twice.report.text import Cell, markdown
from twice.spec.catalog import find_subject
from twice.spec.fixes import load_fixes

NEWEST = "newest"
"""The sub-folder that holds the table's cases, run with `--latest`."""

Linker = Callable[[Cell], str | None]


def _grid(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def is_bad(run: Judged) -> bool:
    """A violation, or retries that multiply."""
    return run.verdict in VIOLATIONS or len(retry_layers(run.record) or []) > 1


def bad_cells(manifest: Manifest, runs: Sequence[Judged]) -> list[Key]:
    """Every case of each bad cell of the table."""
    group = groups(manifest, runs)[0]
    return [
        (subject, column.suite, case)
        for subject in group.frameworks
        for column in headline_columns(group)
        if any(map(is_bad, column.measured(group, subject)))
        for case in (column.case, *column.more)
    ]


def _main(summary: Summary) -> Group:
    return groups(summary.results.manifest, summary.runs)[0]


def _newest(column: Column, subject: str, pinned: Cell, newest: Group, link: Linker) -> str:
    if not (runs := column.measured(newest, subject)):
        return "newest: not run"
    now = column.cell(newest, subject)
    word = "same" if now.text == pinned.text else markdown(now.text)
    return f"newest: [{word if any(map(is_bad, runs)) else f'fixed, {word}'}]({link(now)})"


def front_table(pinned: Summary, newest: Summary, link: Linker, link_newest: Linker, root: str) -> str:
    """`root` leads from the page to the checkout, and ends in a slash unless it is empty."""
    ours, latest = _main(pinned), _main(newest)
    columns, rows = headline_columns(ours), []
    for label in sorted(ours.frameworks):
        subject, entry = find_subject(label), ours.manifest.subjects[label]
        page, client = (
            f"{root}docs/frameworks/{subject.name}.md",
            subject.settings.client or subject.framework.client,
        )
        later = latest.manifest.subjects.get(label)
        facts = f"{client}<br>pinned {subject.framework.as_of}" + (
            f"; newest is {later.version}" if later else ""
        )
        row = [f"[{label}]({page}) {entry.version}<br><sub>{facts}</sub>"]
        for column in columns:
            cell = column.cell(ours, label)
            text = f"[{markdown(cell.text)}]({link(cell)})"
            if any(map(is_bad, column.measured(ours, label))):
                then = _newest(column, label, cell, latest, link_newest)
                text = f"**{text}**<br><sub>[fix]({page}#fixes); {then}</sub>"
            row.append(text)
        rows.append(row)
    days = [side.manifest.created[:10] for side in (ours, latest)]
    made = f"The pins were run on {days[0]}, and the newest releases on {days[1]}."
    return f"{_grid(['framework', *(column.title for column in columns)], rows)}\n\n{made} Scripted model."


def fixes_table(name: str) -> str:
    """The texts are our own Markdown."""
    rows = [
        [
            ", ".join(f"`{case}`" for case in fix.cases),
            fix.what,
            fix.how + " It is in `hardened`." * fix.hardened,
        ]
        for fix in load_fixes(find_subject(name).folder)
    ]
    return _grid(["case", "what happens", "what to do"], rows)
