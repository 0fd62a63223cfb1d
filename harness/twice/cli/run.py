"""`twice run`."""

from typing import Annotated

import typer
from typer import Option

from twice.cli import _options as options
from twice.errors import Exit, TwiceError
from twice.progress import notice


def command(
    framework: options.Subjects = None,
    suite: options.Suites = None,
    case: options.Cases = None,
    reps: options.Reps = 1,
    out: options.Out = None,
    jobs: options.Jobs = None,
    runtime: options.RuntimeName = "auto",
    clock: options.Clock = "virtual",
    fresh: options.Fresh = False,
    cap: Annotated[float, Option(metavar="SECONDS", help="The time cap, in the run's own seconds.")] = 7200,
    seed: Annotated[int, Option(metavar="N", help="Each run's seed is made from this one.")] = 0,
    requirement: Annotated[
        list[str] | None,
        Option(
            "--with", metavar="REQUIREMENT", help="Lay a version, git URL or local checkout over the pins."
        ),
    ] = None,
    latest: Annotated[
        bool, Option("--latest", help="Resolve every package anew, not from the locks.")
    ] = False,
) -> None:
    """Run subjects against the fault server, and print the tables."""
    from twice.cli._results import open_results
    from twice.records.manifest import Settings
    from twice.report.layouts import check_layout
    from twice.report.show import show
    from twice.runtime.base import Drift
    from twice.runtime.bench import Options, bench
    from twice.runtime.choose import choose_runtime
    from twice.runtime.plan import plan
    from twice.spec.catalog import find_subjects, find_suites

    if not 0 < cap <= 1e8:
        raise TwiceError(f"--cap: {cap:g} is no length of time. Give seconds above 0, up to 100000000.")
    subjects, suites = find_subjects(framework or []), find_suites(suite or [])
    for found in suites:
        check_layout(found.name, found.suite.table)
    chosen = choose_runtime(runtime)
    settings = Settings(runtime=chosen.name, clock=clock, fresh=fresh, cap_s=cap, seed=seed)
    runs = plan(subjects, suites, case or [], reps, settings)
    folder = bench(chosen, runs, suites, out, Options(jobs, Drift(tuple(requirement or ()), latest)))
    results, judged = open_results(folder)
    print(show(results, judged, "table"))
    notice(f"The records are in {folder}")
    if invalid := sum(run.verdict == "invalid" for run in judged):
        notice(f"{invalid} of {len(judged)} runs are invalid, and prove nothing.")
        raise typer.Exit(Exit.INCONCLUSIVE)
