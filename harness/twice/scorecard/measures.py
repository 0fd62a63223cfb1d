"""Outcomes, failures and latency of the table `executions`."""

import statistics
from collections.abc import Sequence

from twice.scorecard.card import (
    Day,
    Failures,
    Latency,
    ListedCall,
    Percentiles,
    Range,
    SuccessRate,
    interval,
    share,
)
from twice.scorecard.db import EventDb
from twice.scorecard.options import ScoreOptions
from twice.scorecard.read.times import microseconds, moment_at
from twice.scorecard.vocabulary import ADVICE, CallState, FailureKind

LATENCY_METHOD = (
    "Exact percentiles of the duration in each execution's last terminal event, "
    "with linear interpolation between ranks."
)
SLOWEST = 10
_HOUR = 3_600_000_000
_DAY = 24 * _HOUR
_PERCENTILES = "count({0}), quantile_cont({0}, [0.5, 0.95, 0.99])"


def outcomes(db: EventDb, column: str) -> list[SuccessRate]:
    rows = db.rows(
        f"select {column}, count(*), count(*) filter (ok) from executions group by 1 order by 2 desc, 1"
    )
    return [SuccessRate(name, total, ok, share(ok, total), interval(ok, total)) for name, total, ok in rows]


def days(db: EventDb, options: ScoreOptions) -> list[Day]:
    """The days that have executions. One is partial if the window cuts it, or the events cover only part."""
    first, last = db.row("select min(moment), max(moment) from events")
    # No export has an event at the very stroke of midnight, so within the hour counts as covered.
    start, end = first - _HOUR, last + _HOUR
    if options.since:
        start = max(start, microseconds(options.since))
    if options.until:
        end = min(end, microseconds(options.until))
    return [
        Day(
            *(moment_at(day * _DAY).date().isoformat(), total, ok, share(ok, total), interval(ok, total)),
            partial=day * _DAY < start or (day + 1) * _DAY > end,
        )
        for day, total, ok in db.rows(
            f"select moment // {_DAY}, count(*), count(*) filter (ok) from executions group by 1 order by 1"
        )
    ]


def spread(values: Sequence[float]) -> Range | None:
    return Range(min(values), statistics.median(values), max(values)) if values else None


def failures(db: EventDb) -> list[Failures]:
    rows = db.rows(
        "select category, kind, count(*) from executions where not ok group by all order by 3 desc, 1"
    )
    failed = sum(count for _, _, count in rows)
    found = [
        Failures(name, FailureKind(kind), count, count / failed, ADVICE[kind]) for name, kind, count in rows
    ]
    return sorted(found, key=lambda row: list(FailureKind).index(row.kind))


def _percentiles(count: int, seconds: list[float] | None) -> Percentiles:
    return Percentiles(count, *(round(value, 9) for value in seconds or ()))


def latency(db: EventDb, actions: Sequence[SuccessRate]) -> list[Latency]:
    """All actions together, then each."""
    rows = db.rows(
        f"select action, ok, {_PERCENTILES.format('seconds')} from executions "
        "group by grouping sets ((action, ok), (ok))"
    )
    found = {(action, ok): _percentiles(count, seconds) for action, ok, count, seconds in rows}
    return [
        Latency(name, found.get((name, True), Percentiles()), found.get((name, False), Percentiles()))
        for name in (None, *(action.name for action in actions))
    ]


def waits(db: EventDb) -> tuple[Percentiles, Percentiles]:
    """Retry time and approval wait, of the executions whose events show any.

    Approval wait runs from a request for approval to the next event of another sort. Retry time runs from the
    first failed attempt to the end, less that wait. A failure that is merely logged again is neither.
    """
    row = db.row(
        f"""
        with steps as (
            select id, kept.moment, held.moment as finish, awaits, retries, terminal, kept.ok,
                lead(kept.moment) over steps - kept.moment as gap,
                max(case when not awaits then kept.moment end) over (partition by id) as resumed,
                min(case when retries then kept.moment end) over (partition by id) as stumbled
            from kept join (select id, moment from executions where was_held) held using (id)
            where kept.moment <= held.moment
            window steps as (partition by id order by kept.moment, awaits, stage)
        ), timed as (
            select sum(gap) filter (awaits and moment < resumed) / 1e6 as approval,
                case when bool_or(moment > stumbled and (ok or not terminal) or retries and not terminal)
                    then (max(finish - stumbled)
                        - coalesce(sum(gap) filter (awaits and moment >= stumbled), 0)) / 1e6
                end as retry
            from steps group by id
        )
        select {_PERCENTILES.format("retry")}, {_PERCENTILES.format("approval")} from timed
        """
    )
    return _percentiles(*row[:2]), _percentiles(*row[2:])


def _calls(db: EventDb, rest: str) -> list[ListedCall]:
    doubts = "(select rank as doubted, category as doubt from labels)"
    time = "strftime(make_timestamp(moment), '%Y-%m-%dT%H:%M:%SZ')"
    status = f"case when ok then '{CallState.SUCCESS}' else '{CallState.FAILED}' end"
    rows = db.rows(
        f"select id, {time}, action, {status}, category, round(seconds, 9), doubt "
        f"from executions left join {doubts} using (doubted) {rest}"
    )
    return [ListedCall(*row) for row in rows]


def slowest(db: EventDb) -> list[ListedCall]:
    return _calls(db, f"where seconds is not null order by seconds desc, id limit {SLOWEST}")


def ambiguous_writes(db: EventDb) -> list[ListedCall]:
    """Whatever their end: a write that timed out, was sent again and succeeded may have been done twice."""
    return _calls(
        db,
        "left join actions using (action) where doubted is not null "
        "and coalesce(write, not only_reads, true) order by moment, id",
    )


def tasks(db: EventDb) -> tuple[int, int]:
    """How many tasks the executions name, and how many of those had a failure."""
    return db.row(
        "select count(*), count(*) filter (not ok) "
        "from (select bool_and(ok) as ok from executions where task is not null group by task)"
    )


def versions(db: EventDb) -> list[str]:
    return [
        name
        for (name,) in db.rows("select distinct version from executions where version is not null order by 1")
    ]


def window(db: EventDb) -> str:
    ends = db.row("select min(moment), max(moment) from executions")
    return " to ".join(f"{moment_at(end):%Y-%m-%d %H:%M}" for end in ends) + " UTC"
