"""`twice bisect`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from twice.cli import _options as options
from twice.errors import TwiceError

REPS = 3
"""Enough to notice a cell that varies, which would send the search astray."""


def command(
    framework: Annotated[str, Option("--framework", "-f", metavar="NAME[:PROFILE]|DIR", help="The subject.")],
    case: Annotated[str, Option("--case", "-c", metavar="CASE", help="The case whose result changed.")],
    suite: options.Suites = None,
    package: Annotated[
        str | None, Option(metavar="NAME", help="The package to search. Default: find it first.")
    ] = None,
    runtime: options.RuntimeName = "auto",
) -> None:
    """Find the release, since a subject's pins, that changed its result in one case."""
    import itertools
    import tempfile

    from twice.bisection import Bisection
    from twice.engine.bench import Options, bench
    from twice.engine.plan import plan
    from twice.records.manifest import Settings
    from twice.records.read import Results, read_results
    from twice.report.text import plain
    from twice.runtime.base import Drift
    from twice.runtime.choose import choose_runtime
    from twice.spec.catalog import find_cases, find_subjects, find_suites

    suites = find_suites(suite or [])
    if len(cases := find_cases(suites, [case])) > 1:
        raise TwiceError(f"'{case}' names {len(cases)} cases. Give one case's id, and its suite with -s.")
    with tempfile.TemporaryDirectory(prefix="twice-") as scratch:
        numbers = itertools.count()

        def run(drift: Drift) -> Results:
            runs = plan(find_subjects([framework]), suites, [case], REPS, Settings(runtime=runtime))
            return read_results(
                bench(
                    choose_runtime(runtime),
                    runs,
                    suites,
                    Path(scratch, str(next(numbers))),
                    Options(None, drift),
                )
            )

        search = Bisection(run)
        for line in search.of_package(package) if package else search.of_any_package():
            print(plain(line), flush=True)
