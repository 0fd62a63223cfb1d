"""Checking a bag: its sums, then whether its tables follow from its records.

The code that packed a bag must derive the same bytes. Other code may draw a table in another way, and is held
only to the verdict and the counts of each run.
"""

import csv
import io
import json
from dataclasses import dataclass, field
from pathlib import Path

import bagit

from twice import __version__
from twice.archive.bag import INDEX, PAYLOAD, RESULTS, DamagedError, files_in, opened, wrong_sums
from twice.archive.index import FORMAT, BagIndex, deriving_code, records_sha256
from twice.archive.pack import results_folders, stored_files
from twice.errors import Exit, InconclusiveError, TwiceError
from twice.records.read import read_results
from twice.report.summary import derived_files
from twice.report.words import counted, some

RUNS = "tables/runs.csv"
KEPT_COLUMNS = ("verdict", "model_requests", "tool_requests", "commits")
"""No release may rename these, or the file."""


@dataclass
class _Derivation:
    runs: int = 0
    cited: bool = False
    """The records are those whose hash is in the bag's version."""
    same: int = 0
    differ: list[str] = field(default_factory=list)
    """The bag's derived files that are not what this twice derives."""
    lacking: list[str] = field(default_factory=list)
    rejudged: list[str] = field(default_factory=list)


def _read_index(root: Path, bag: Path) -> BagIndex:
    try:
        data = json.loads((root / PAYLOAD / INDEX).read_bytes())
        if data["format"] > FORMAT:
            raise InconclusiveError(f"{bag}: its sums are right, but its format is newer. Upgrade twice.")
        return BagIndex.model_validate(data)
    except (OSError, ValueError, LookupError, TypeError):
        raise TwiceError(f"{bag}: has no readable {INDEX}. Give a bag that `twice archive` wrote.") from None


def _judgements(table: str) -> dict[str, str]:
    csv.field_size_limit(2**31 - 1)
    rows = csv.DictReader(io.StringIO(table, newline=""))
    return {str(row.get("run")): ", ".join(f"{key} {row.get(key)}" for key in KEPT_COLUMNS) for row in rows}


def _rejudged(path: Path, now: str) -> list[str]:
    before = _judgements(path.read_bytes().decode(errors="replace") if path.is_file() else "")
    after = _judgements(now)
    return [
        f"run {run}: the bag has {before.get(run, 'no row')}; this twice finds {after.get(run, 'no run')}"
        for run in {**before, **after}
        if before.get(run) != after.get(run)
    ]


def _compare(payload: Path, index: BagIndex) -> _Derivation:
    found, derived = _Derivation(), dict[str, str]()
    held = {f"{RESULTS}/{name}" for name in files_in(payload / RESULTS)}
    records: dict[str, bytes] = {}
    for place, folder in results_folders(payload / RESULTS).items():
        results = read_results(folder)
        files = derived_files(results)
        records |= {f"{place}/{name}": data for name, data in stored_files(folder).items()}
        derived |= {f"{place}/{name}": text for name, text in files.items()}
        found.runs += len(results.records)
        found.rejudged += [f"{place}, {line}" for line in _rejudged(folder / RUNS, files[RUNS])]
    found.cited = records_sha256(records) == index.records_sha256
    for name in sorted(held - records.keys()):
        if name in derived and (payload / name).read_bytes() == derived[name].encode():
            found.same += 1
        else:
            found.differ.append(name)
    found.lacking = sorted(derived.keys() - held)
    return found


def _conclude(found: _Derivation, index: BagIndex, ours: bool) -> tuple[Exit, list[str]]:
    runs = counted(found.runs, "run")
    if not found.cited:
        return Exit.FOUND, [f"{PAYLOAD}/{INDEX}: names other records. They were changed after packing."]
    if ours and (found.differ or found.lacking):
        wrong = [f"{PAYLOAD}/{name}: is not what the records give" for name in found.differ]
        wrong += [f"{PAYLOAD}/{name}: is missing" for name in found.lacking]
        return Exit.FOUND, [*wrong, "The sums are right, but the tables do not follow from the records."]
    if not (found.differ or found.rejudged):
        return Exit.FINE, [
            f"The sums are right, and all {found.same:,} derived files follow from the {runs}."
        ]
    other = (
        f"Another build of twice ({index.twice}; this is {__version__}) packed the bag. "
        "Only that one can derive its tables byte for byte."
    )
    if found.rejudged:
        judged = f"The sums are right, but this twice judges {len(found.rejudged):,} of {runs} differently."
        return Exit.INCONCLUSIVE, [*found.rejudged, judged, other]
    return Exit.FINE, [
        f"The sums are right, and the verdicts and counts of all {runs} follow from the records.",
        f"{len(found.differ):,} of {found.same + len(found.differ):,} derived files are not as this twice "
        f"draws them, and are not confirmed: {some(found.differ)}.",
        other,
    ]


def verify(bag: Path) -> tuple[Exit, list[str]]:
    with opened(bag) as root:
        if wrong := wrong_sums(root):
            return Exit.FOUND, [*wrong, "The bag is not as it was packed."]
        index = _read_index(root, bag)
        try:
            bagit.Bag(str(root)).validate(completeness_only=True)
        except bagit.BagError as error:
            raise DamagedError(f"{bag}: is not a valid bag: {error}. Fetch it again.") from None
        ours = index.derived_by == deriving_code()
        try:
            return _conclude(_compare(root / PAYLOAD, index), index, ours)
        except TwiceError as error:
            problem = str(error).replace(f"{root}/", "")
            if ours:
                return Exit.FOUND, [problem, "The sums are right, but the records cannot be read."]
            advice = f"The sums are right, but this twice cannot read the records. Use twice {index.twice}."
            return Exit.INCONCLUSIVE, [problem, advice]
