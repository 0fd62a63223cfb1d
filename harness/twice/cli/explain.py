"""`twice explain`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from twice.cli import _options as options
from twice.errors import TwiceError
from twice.progress import notice

if TYPE_CHECKING:
    from collections.abc import Sequence

    from twice.judge.verdict import Judged


def _matches(word: str, ids: "Sequence[str]") -> list[str]:
    """Whole parts of an id come before any other text in it: `500` is not `after-tool-500`."""
    word = word.strip().strip("/").lower()
    for parts in ([word], word.split("/")):
        if found := [run for run in ids if all(f"/{part}/" in f"/{run.lower()}/" for part in parts)]:
            return found
    return [run for run in ids if all(part in run.lower() for part in word.split("/"))]


def _find(word: str, planned: "Sequence[str]", runs: "Sequence[Judged]") -> "list[Judged]":
    """The repetitions of the one subject and case that `word` names."""
    import difflib

    from twice.report.words import some

    ids = [word] if word in planned else _matches(word, planned)
    if not ids:
        parts = sorted({part for run in planned for part in run.split("/")})
        close = difflib.get_close_matches(word, planned if "/" in word else parts, n=1)
        hint = f"Did you mean '{close[0]}'?" if close else "`twice show DIR --format csv` lists the runs."
        raise TwiceError(f"no run matches {word!r}. {hint}")
    if len(cells := dict.fromkeys(run.rpartition("/")[0] for run in ids)) > 1:
        raise TwiceError(f"{word!r} matches {some(cells)}. Give more of the id, such as SUBJECT/CASE.")
    if found := [run for run in runs if run.record.run in ids]:
        return found
    raise TwiceError(f"the run {ids[0]} was planned and not made. Repeat the same `twice run` to finish it.")


def _refuse_foreign(flag: str, path: Path, head: str, what: str = "receipt") -> None:
    if path.is_dir():
        raise TwiceError(f"{flag} {path}: is a folder. Name a file.")
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(len(head))
        if start not in (b"", head.encode()):
            raise TwiceError(f"{flag} {path}: is there, and is not a {what}. Name another file.")


def _write(path: Path, text: str, what: str = "receipt") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    if path.is_file():
        mode = path.stat().st_mode
        path.chmod(mode | (mode & 0o444) >> 2)
    notice(f"The {what} is in {path}")


def command(
    folder: options.ResultsArgument,
    run: Annotated[
        str | None,
        Argument(
            metavar="[RUN]", help="A run's id, or a part of one. Default: the violations.", show_default=False
        ),
    ] = None,
    receipt: Annotated[
        Path | None, Option(metavar="FILE", help="Write a script that fails now, and passes once fixed.")
    ] = None,
    standalone: Annotated[
        Path | None, Option(metavar="FILE", help="Write a Python script that shows the run without twice.")
    ] = None,
) -> None:
    """Find a run's first decisive break, and rank its repairs."""
    from twice import standalone as scripts
    from twice.cli._results import open_results
    from twice.explain.locate import could_be_correct, fails
    from twice.report import receipt as receipts
    from twice.report.explain import explanation
    from twice.report.explain_all import tried, violations

    if receipt:
        _refuse_foreign("--receipt", receipt, receipts.HEAD)
    if standalone and run is None:
        raise TwiceError("--standalone shows one run. Name it after the folder, as SUBJECT/CASE.")
    if standalone:
        _refuse_foreign("--standalone", standalone, scripts.HEAD, "script of twice")
    results, runs = open_results(folder)
    if run is not None:
        runs = _find(run, results.manifest.runs, runs)
    failing = [one for one in runs if fails(results.manifest, one)]
    if run is not None:
        failing = failing or [one for one in runs if could_be_correct(results.manifest, one)]
        shown = (failing or runs)[0]
        if len(runs) > 1:
            notice(f"{len(runs)} repetitions match. This is number {shown.record.rep}.")
        script = standalone and scripts.standalone(results.manifest, shown)
        print(explanation(results, shown, whole=True))
        if standalone and script:
            _write(standalone, script, "script")
    else:
        print(violations(results, runs) or tried(results, runs))
    if receipt and failing:
        _write(receipt, receipts.receipt(results, failing))
    elif receipt:
        conclusive = any(one.measured for one in runs) and all(one.verdict != "invalid" for one in runs)
        _write(receipt, receipts.statement(tried(results, runs), conclusive=conclusive))
