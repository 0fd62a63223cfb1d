"""Write synthetic tool-call telemetry for `twice scorecard`. No event in it ever happened.

    python tools/sample_telemetry.py sample.csv        (or .tsv, .jsonl, .json; add .gz to compress)

Among 4,187 production executions are duplicate, internal, staging, id-less and unfinished events.
examples/telemetry.csv is made with --every 40.
"""

import argparse
import csv
import gzip
import json
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path

SUCCESSES = 3277
FAILURES = {
    "rate_limited": 187,
    "service_unavailable": 96,
    "invalid_input": 214,
    "not_found": 83,
    "timeout": 71,
    "connection_reset": 19,
    "insufficient_credits": 58,
    "not_connected": 49,
    "approval_required": 24,
    "": 109,
}
UNFINISHED, INTERNAL, STAGING, WITHOUT_ID = 63, 240, 310, 45
# Integration, share of the calls, and median milliseconds.
ACTIONS = {
    "search_messages": ("mail", 24, 650),
    "send_email": ("mail", 14, 1100),
    "list_events": ("calendar", 18, 420),
    "create_event": ("calendar", 9, 900),
    "get_contact": ("crm", 16, 300),
    "update_contact": ("crm", 8, 780),
    "create_ticket": ("helpdesk", 7, 1500),
    "generate_report": ("documents", 4, 7000),
}
START, LENGTH = datetime(2026, 8, 3, 9, tzinfo=UTC), timedelta(days=13, hours=6)


@dataclass(frozen=True)
class Event:
    timestamp: str
    execution_id: str
    action: str
    status: str
    duration_ms: int | None
    error_category: str
    environment: str
    internal: bool
    integration: str
    task_id: str
    version: str = "synthetic"


def execution(rng: random.Random, category: str | None) -> list[Event]:
    """The events of one execution, which succeeds if `category` is None."""
    (action,) = rng.choices(list(ACTIONS), [share for _, share, _ in ACTIONS.values()])
    integration, _, median = ACTIONS[action]
    now = START + LENGTH * rng.random()
    name, task = f"ex_{rng.getrandbits(80):020x}", f"task_{(now - START) // timedelta(minutes=12)}"
    events = []

    def log(status: str, after_ms: float, *, timed: bool = False, cause: str = "") -> None:
        nonlocal now
        now += timedelta(milliseconds=int(after_ms))
        time = now.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        duration = int(after_ms) if timed else None
        events.append(
            Event(time, name, action, status, duration, cause, "production", False, integration, task)
        )

    if rng.random() < 0.03:
        log("awaiting_approval", 0)
    log("started", rng.uniform(5_000, 240_000) if events else 0)
    if rng.random() < 0.06:
        log("failed", rng.uniform(50, 300), timed=True, cause="rate_limited")
        log("started", rng.uniform(1_000, 8_000))
    took = 30_000 + rng.uniform(0, 90) if category == "timeout" else 20 + median * rng.lognormvariate(0, 0.6)
    log("success" if category is None else "failed", took, timed=True, cause=category or "")
    return [*events, events[-1]] if rng.random() < 0.08 else events


def sample(seed: int = 0) -> list[Event]:
    rng = random.Random(seed)
    endings = [None] * SUCCESSES + [name for name, times in FAILURES.items() for _ in range(times)]
    events = [event for ending in endings for event in execution(rng, ending)]

    def others(times: int) -> Iterator[Event]:
        return chain.from_iterable(execution(rng, rng.choice([None, "timeout"])) for _ in range(times))

    events += [replace(event, internal=True) for event in others(INTERNAL)]
    events += [replace(event, environment="staging") for event in others(STAGING)]
    events += [replace(event, execution_id="") for event in others(WITHOUT_ID)]
    events += [execution(rng, None)[0] for _ in range(UNFINISHED)]
    return sorted(events, key=lambda event: event.timestamp)


def thinned(events: list[Event], every: int) -> list[Event]:
    """One execution in so many, with all its events. Those with no id are thinned by their task."""
    names = [event.execution_id or event.task_id for event in events]
    kept = set(list(dict.fromkeys(names))[::every])
    return [event for name, event in zip(names, events, strict=True) if name in kept]


def write(path: Path, events: Iterable[Event]) -> None:
    suffix = Path(path.name.removesuffix(".gz")).suffix
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "wt", encoding="utf-8", newline="") as file:
        if suffix == ".jsonl":
            file.writelines(json.dumps(vars(event)) + "\n" for event in events)
        elif suffix == ".json":
            json.dump([vars(event) for event in events], file, indent=1)
        else:
            writer = csv.writer(file, delimiter="\t" if suffix == ".tsv" else ",", lineterminator="\n")
            writer.writerow(field.name for field in fields(Event))
            writer.writerows((vars(one) | {"internal": str(one.internal).lower()}).values() for one in events)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument(
        "--seed", type=int, default=0, help="another seed gives other events, and the same totals"
    )
    parser.add_argument("--every", type=int, default=1, metavar="N", help="keep one execution in N")
    arguments = parser.parse_args()
    write(arguments.file, thinned(sample(arguments.seed), max(arguments.every, 1)))
