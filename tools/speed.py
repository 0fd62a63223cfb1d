"""Measures the speed ratios of docs/speed.md. It needs Linux, and a machine that does nothing else."""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from twice.progress import notice
from twice.records.model import RunRecord
from twice.records.read import read_results
from twice.report.text import Table
from twice.spec.bundled import ROOT

TWICE = str(Path(sys.executable).with_name("twice"))
CONTROL = ROOT / "results/control"
GRID = ["-s", "double-exec", "-s", "error-text"]
NO_WAIT = ["-s", "double-exec", "-c", "ok", "-c", "stream-ok"]
TARGETS = {
    "cells that do not wait, against a fresh process each on the real clock": "at least 15x",
    "the model-fault grid, against the sum of its times in the control": "at least 400x",
    "a run's wall time over the framework's own processor time in it": "at most 1.25",
    "use of the cores over a full bench": "at least 85%",
    "10x the repetitions: time": "at most 11x",
    "10x the repetitions: the harness's memory": "at most 1.2x",
    "twice --help, against python -c 'import typer'": "at most 2x",
    "seconds for the model-fault grid": "",
    "seconds for a full bench": "",
}


@dataclass(frozen=True)
class Timed:
    seconds: float
    busy: float
    """The share of all cores' time that was not idle, containers and the engine included."""
    peak_kb: int
    """Of the harness's own process."""
    records: tuple[RunRecord, ...]


def _idle_and_all_ticks() -> tuple[int, int]:
    ticks = [int(word) for word in Path("/proc/stat").read_text().split("\n")[0].split()[1:8]]
    return ticks[3] + ticks[4], sum(ticks)


def run(runtime: str, *flags: str) -> Timed:
    notice(" ".join(["twice run --runtime", runtime, *flags]))
    with tempfile.TemporaryDirectory() as out:
        began, (idle_before, all_before), peak = time.monotonic(), _idle_and_all_ticks(), 0
        command = [TWICE, "run", *flags, "--runtime", runtime, "--out", out]
        harness = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        while harness.poll() is None:
            with suppress(OSError):
                if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{harness.pid}/status").read_text()):
                    peak = int(found[1])
            time.sleep(0.02)
        seconds, (idle, total) = time.monotonic() - began, _idle_and_all_ticks()
        if harness.returncode:
            sys.exit(harness.returncode)
        busy = 1 - (idle - idle_before) / (total - all_before)
        return Timed(seconds, busy, peak, read_results(Path(out)).records)


def _wall(records: Iterable[RunRecord]) -> float:
    return sum(record.wall_s or 0 for record in records)


def _start_up() -> float:
    def seconds(*command: str) -> float:
        began = time.monotonic()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        return time.monotonic() - began

    pairs = [(seconds(TWICE, "--help"), seconds(sys.executable, "-c", "import typer")) for _ in range(15)]
    return statistics.median(ours / theirs for ours, theirs in pairs)


def measure(runtime: str) -> Iterator[str]:
    """A figure for each row of TARGETS. The first command also builds the environments."""
    run(runtime, "-s", "call-layer", "-c", "mcp-ok", "-c", "ok", "-c", "layer-ok")
    forked, fresh = run(runtime, *NO_WAIT), run(runtime, *NO_WAIT, "--fresh", "--clock", "real")
    yield f"{_wall(fresh.records) / _wall(forked.records):.0f}x"

    grid, control = run(runtime, *GRID, "--cap", "1500"), read_results(CONTROL).records
    cells = {record.run for record in grid.records}
    yield f"{_wall(record for record in control if record.run in cells) / grid.seconds:.0f}x"

    # One run at a time leaves the server a core, so that no run waits for another.
    alone = [record for record in run(runtime, *GRID, "--jobs", "1").records if record.cpu_s]
    yield f"{_wall(alone) / sum(record.cpu_s or 0 for record in alone):.2f}"

    bench = run(runtime)
    yield f"{bench.busy:.0%}"

    once, ten = (run(runtime, "-f", "langgraph", *GRID, "-n", reps) for reps in ("1", "10"))
    yield f"{ten.seconds / once.seconds:.1f}x"
    yield f"{ten.peak_kb / once.peak_kb:.2f}x"
    yield f"{_start_up():.1f}x"
    yield f"{grid.seconds:.0f}"
    yield f"{bench.seconds:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runtime", action="append", choices=["docker", "local"], help="default: both")
    runtimes = parser.parse_args().runtime or ["docker", "local"]
    rows = zip(TARGETS, TARGETS.values(), *(list(measure(runtime)) for runtime in runtimes), strict=True)
    print(Table("Speed", ["measure", "target", *runtimes], list(rows)).markdown(heading=""))


if __name__ == "__main__":
    main()
