"""`twice run`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from twice.cli import _options as options
from twice.errors import Exit, TwiceError
from twice.progress import notice

LONGEST_CAP = 10**8


def command(
    framework: options.Subjects = None,
    suite: options.Suites = None,
    case: options.Cases = None,
    reps: Annotated[
        int | None,
        Option("--reps", "-n", metavar="N", min=1, help="Repetitions. Default: the suite's, mostly 1."),
    ] = None,
    out: options.Out = None,
    jobs: options.Jobs = None,
    runtime: options.RuntimeName = "auto",
    clock: options.Clock = "virtual",
    fresh: options.Fresh = False,
    cap: Annotated[float, Option(metavar="SECONDS", help="The time cap, in the run's own seconds.")] = 7200,
    seed: Annotated[int, Option(metavar="N", help="Each run's seed is made from this one.")] = 0,
    requirement: Annotated[
        list[str] | None,
        Option("--with", metavar="REQUIREMENT", help="Lay a version, git URL or checkout over the pins."),
    ] = None,
    latest: Annotated[
        bool, Option("--latest", help="Resolve every package anew, not from the locks.")
    ] = False,
    script: Annotated[str | None, Option(metavar="NAME", help="This script, not each case's own.")] = None,
    prompt: Annotated[
        Path | None, Option(metavar="FILE", help="This system prompt, not each case's own.")
    ] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="A real model, not the script.")] = None,
    base_url: Annotated[
        str | None, Option(metavar="URL", help="Its OpenAI-compatible endpoint. The key is TWICE_API_KEY.")
    ] = None,
    reference: Annotated[
        str | None, Option(metavar="NAME", help="A second model at that endpoint, to compare with.")
    ] = None,
    budget: Annotated[int, Option(metavar="N", min=1, help="The most requests to each real model.")] = 2000,
    replay: Annotated[
        Path | None, Option(metavar="DIR", help="Take the real model's replies from these results.")
    ] = None,
) -> None:
    """Run subjects against the fault server, and say what went wrong."""
    from twice.cli._models import choose_player
    from twice.cli._results import print_results
    from twice.records.manifest import Settings
    from twice.records.read import REFERENCE, read_manifest
    from twice.report.blame import broken_adapter
    from twice.report.layouts import check_suite
    from twice.report.text import plain
    from twice.runtime.base import Drift
    from twice.runtime.bench import Options, bench
    from twice.runtime.choose import choose_runtime
    from twice.runtime.plan import plan
    from twice.spec.catalog import find_cases, find_subjects, find_suites
    from twice.spec.files import read_text

    if not 0 < cap <= LONGEST_CAP:
        raise TwiceError(f"--cap: {cap:g} is out of range. Give seconds above 0, up to {LONGEST_CAP}.")
    subjects, suites = find_subjects(framework) if framework else None, find_suites(suite or [])
    for found in suites:
        check_suite(found.name, found.suite)
    # Choosing the runtime may pull an image, so a misspelt case is refused first.
    find_cases(suites, case or [])
    instructions = prompt and read_text(prompt).strip()
    if instructions == "":
        raise TwiceError(f"{prompt}: is empty. Write the system prompt in it.")
    players = [choose_player(script, model, base_url, replay, budget)]
    if reference and not (model or replay):
        raise TwiceError("--reference compares two real models. Add --model and --base-url.")
    if reference:
        players.append(choose_player(None, reference, base_url, replay and replay / REFERENCE, budget))
    drift = Drift(tuple(requirement or ()), latest)

    folders: list[Path] = []
    for player in players:
        chosen = choose_runtime(runtime)
        runtime = "docker" if chosen.name == "docker" else "local"
        settings = Settings(
            runtime=runtime,
            clock=clock,
            fresh=fresh,
            cap_s=cap,
            seed=seed,
            model=player.model,
            instructions=instructions,
        )
        runs = plan(subjects, suites, case or [], reps, settings)
        extras = Options(jobs, drift, relay=player.relay, secrets=(player.key or "",))
        folders.append(bench(chosen, runs, suites, folders[0] / REFERENCE if folders else out, extras))
    judged = print_results(folders[0], "digest")
    notice(f"The records are in {folders[0]}")
    manifest = read_manifest(folders[0])
    if broken := {run.record.subject: why for run in judged if (why := broken_adapter(manifest, run))}:
        for why in broken.values():
            notice(plain(why))
        raise typer.Exit(Exit.INCONCLUSIVE)
    if invalid := sum(run.verdict == "invalid" for run in judged):
        notice(f"{invalid} of {len(judged)} runs are invalid, and prove nothing.")
        raise typer.Exit(Exit.INCONCLUSIVE)
