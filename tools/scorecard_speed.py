"""Time `twice scorecard` against `pandas.read_csv` on a million synthetic events, and measure its memory.

    python tools/scorecard_speed.py [--ten-million]

The scorecard is timed as a whole command, with its start-up. `read_csv` is timed alone, after its import.
It needs pandas, from the `test` group. Exits 1 if a target is missed.
The ten-million file takes 1.3 GB of temporary disk.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

from sample_telemetry import sample, write

MILLION = 1_000_000
MAX_TO_PANDAS, MAX_GB, MAX_GROWTH = 3, 1.5, 12
READ_CSV = """
import sys, time, pandas
wall, cpu = time.perf_counter(), time.process_time()
pandas.read_csv(sys.argv[1])
print(time.perf_counter() - wall, time.process_time() - cpu)
"""


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_gb: float = 0


def make(path: Path, events: int) -> None:
    """The sample over and over, each copy with execution and task ids of its own."""
    write(path, sample())
    header, *lines = path.read_text().splitlines(keepends=True)
    copies = (
        line.replace(",ex_", f",ex_{copy}_").replace(",task_", f",task_{copy}_")
        for copy in count()
        for line in lines
    )
    with path.open("w") as file:
        file.write(header)
        file.writelines(islice(copies, events))


def pandas_cost(path: Path) -> Cost:
    return Cost(*map(float, subprocess.check_output([sys.executable, "-c", READ_CSV, path]).split()))


def scorecard_cost(path: Path, events: int) -> Cost:
    out = path.with_suffix(".json")
    start = time.perf_counter()
    command = [sys.executable, "-m", "twice", "scorecard", str(path), "--out", str(out)]
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
    wall = time.perf_counter() - start
    if status or json.loads(out.read_bytes())["funnel"][0]["left"] != events:
        sys.exit(f"The scorecard did not read all of {path}.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(wall, usage.ru_utime + usage.ru_stime, peak / 1e9)


def typical(name: str, costs: list[Cost]) -> Cost:
    """Print and return the median times and the highest peak."""
    wall, cpu = statistics.median(c.wall_s for c in costs), statistics.median(c.cpu_s for c in costs)
    peak = max(cost.peak_gb for cost in costs)
    print(f"{name}: {wall:.2f} s, {cpu:.2f} s of CPU" + (f", {peak:.2f} GB" if peak else ""))
    return Cost(wall, cpu, peak)


def ratio(name: str, cost: Cost, reference: Cost, most: float) -> bool:
    wall = cost.wall_s / reference.wall_s
    print(f"{name}: {wall:.2f}x (at most {most}x), {cost.cpu_s / reference.cpu_s:.2f}x in CPU")
    return wall <= most


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--ten-million", action="store_true", help="also time ten million events, once")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "events.csv")
        make(path, MILLION)
        turns = [(pandas_cost(path), scorecard_cost(path, MILLION)) for _ in range(arguments.repeats)]
        pandas = typical("pandas.read_csv, a million", [turn[0] for turn in turns])
        ours = typical("scorecard, a million", [turn[1] for turn in turns])
        met = ratio("scorecard to pandas", ours, pandas, MAX_TO_PANDAS) and ours.peak_gb < MAX_GB
        if arguments.ten_million:
            make(path, 10 * MILLION)
            large = typical("scorecard, ten million", [scorecard_cost(path, 10 * MILLION)])
            met &= ratio("ten million to a million", large, ours, MAX_GROWTH)
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
