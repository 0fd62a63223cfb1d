"""`twice check`."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from twice.cli import _agent
from twice.cli import _options as options
from twice.errors import Exit, InconclusiveError, TwiceError
from twice.progress import notice

CONTEXT = _agent.CONTEXT


def _make_way(path: Path | None, flag: str) -> None:
    if path and path.is_dir():
        raise TwiceError(f"{path}: is a folder. Give {flag} a file.")
    if path and not all(parent.is_dir() for parent in path.parents if parent.exists()):
        raise TwiceError(f"{path}: is inside a file. Give {flag} another path.")


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # The other commands of a GitHub step write to this file too.
    with path.open("ab" if str(path) == os.environ.get("GITHUB_STEP_SUMMARY") else "wb") as file:
        file.write(data)


def command(
    words: _agent.Command = None,
    service: _agent.Services = None,
    host: _agent.Hosts = None,
    case: options.Cases = None,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="Default: twice.toml, if it is there.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where the results go. Default: a new folder in runs/.")
    ] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    summary: Annotated[Path | None, Option(metavar="FILE", help="Also write the table in Markdown.")] = None,
    jobs: options.Jobs = None,
    clock: options.Clock = "virtual",
) -> None:
    """Run your own agent, unmodified, while its model and its services fail."""
    from twice.checker.advice import refusals, why_not_clean
    from twice.checker.agent import describe_agent
    from twice.checker.checker import check
    from twice.judge.gate import exit_code, outcome
    from twice.judge.verdict import judge_all
    from twice.records.read import read_results
    from twice.report import junit as xml
    from twice.report.layouts import suite_tables, suite_views

    agent = describe_agent(words or [], service or [], host or [], clock, config)
    _make_way(junit, "--junit")
    _make_way(summary, "--summary")
    folder = check(agent, case or [], out, jobs)
    results = read_results(folder)
    runs = judge_all(results)
    (view,) = suite_views(results.manifest, runs)
    (table,) = suite_tables(view)
    if junit:
        _write(junit, xml.junit(view))
    if summary:
        _write(summary, f"{table.markdown()}\n".encode())
    if not runs[0].measured:
        raise InconclusiveError(f"{why_not_clean(agent, runs[0])}\nThe records are in {folder}")
    print(table.terminal(), flush=True)
    for line in refusals(results.records):
        notice(line)
    outcomes = [outcome(view.suite, run) for run in runs]
    status = exit_code(outcomes)
    if failed := sum(one.result == "fail" for one in outcomes):
        notice(f"{failed} of {len(runs)} cases failed. To see why: twice explain {shlex.quote(str(folder))}")
    else:
        notice(f"{'No case failed' if status == Exit.FINE else 'Inconclusive'}. The records are in {folder}")
    raise typer.Exit(status)
