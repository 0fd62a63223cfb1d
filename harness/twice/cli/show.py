"""`twice show`."""

from twice.cli import _options as options


def command(folder: options.Results, style: options.Format = "table") -> None:
    """Print the tables of stored results, or a row for each run (csv, json)."""
    from twice.cli._results import open_results
    from twice.report.show import show

    print(show(*open_results(folder), style))
