"""Makes the reference run in results/ again: in Docker, three times each. Then run tools/build_tables.py.

The parts go on after an interruption. The local model has a command of its own.
"""

import argparse
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from reference_tables.results import CONTROL
from twice.records.read import MANIFEST
from twice.spec.bundled import ROOT
from twice.spec.catalog import default_profiles, find_suites, subject_folders

RESULTS = ROOT / "results"
APART = ("other-apis", "did-it-happen")
"""These are results of their own, in folders below the reference run."""
FAST = ["-n", "3", "--runtime", "docker"]
PLAIN = ["--fresh", "--clock", "real", "--cap", "1500", "--runtime", "local"]


def _flags(flag: str, names: Iterable[str]) -> list[str]:
    return [word for name in names for word in (flag, name)]


def parts() -> dict[str, list[str]]:
    """The call layer is left out for the profiles, which change only how the model is called."""
    pinned = [s for folder in subject_folders().values() for s in default_profiles(folder)]
    pinned = [s for s in pinned if s.framework.package or s.framework.default]
    frameworks = [s for s in pinned if s.framework.kind == "framework"]

    def having(*profiles: str) -> list[str]:
        labels = (f"{s.name}:{p}" for p in profiles for s in frameworks if p in s.framework.profiles)
        return _flags("-f", dict.fromkeys(labels))

    suites = [found.name for found in find_suites([])]
    model_faults = _flags("-s", (name for name in suites if name != "call-layer"))
    return {
        "defaults": [*_flags("-f", (s.label for s in pinned)), *_flags("-s", suites)],
        "hardened": [*having("hardened"), *model_faults],
        "other-apis": [*having("anthropic", "gemini"), *model_faults],
        "runaway": [*_flags("-f", (s.label for s in frameworks)), *having("hardened"), "-s", "runaway"],
    }


def twice(*words: str | Path) -> None:
    if status := subprocess.run(
        [sys.executable, "-m", "twice", *words], stdout=subprocess.DEVNULL
    ).returncode:
        sys.exit(status)


def put(made: Path, place: Path) -> None:
    shutil.rmtree(place / "records", ignore_errors=True)
    shutil.copytree(made / "records", place / "records")
    shutil.copy(made / MANIFEST, place)


def make_grid(work: Path, settings: list[str], place: Path) -> None:
    grid = {work / name: flags for name, flags in parts().items() if name not in APART}
    for out, flags in grid.items():
        twice("run", *flags, *settings, "--out", out)
    twice("merge", *grid, "--out", work / "merged")
    put(work / "merged", place)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=ROOT / "runs/reference", help="where the parts are made")
    parser.add_argument("--control", action="store_true", help="make the control on the real clock instead")
    given = parser.parse_args()
    work = given.work
    if given.control:
        make_grid(work / CONTROL, PLAIN, RESULTS / CONTROL)
        return
    twice("run", *parts()["other-apis"], *FAST, "--out", work / "other-apis")
    twice("run", "-s", "did-it-happen", "--runtime", "docker", "--out", work / "did-it-happen")
    make_grid(work, FAST, RESULTS)
    for name in APART:
        put(work / name, RESULTS / name)


if __name__ == "__main__":
    main()
