"""The scorecard as data. `--format json` prints exactly this, and every other format is drawn from it."""

from dataclasses import dataclass

from twice.judge.stats import wilson
from twice.scorecard.vocabulary import FailureKind

FORMAT = 1
"""Raised when a definition changes, so that `--baseline` never compares two different measures."""

Interval = tuple[float, float]


def share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def interval(part: int, whole: int) -> Interval | None:
    return wilson(part, whole) if whole else None


@dataclass(frozen=True)
class FunnelStep:
    """A step of the funnel, in events."""

    step: str
    dropped: int
    left: int
    note: str = ""


@dataclass(frozen=True)
class SuccessRate:
    """The executions of one day, action or integration."""

    name: str
    executions: int
    succeeded: int
    success_rate: float | None
    success_interval: Interval | None


@dataclass(frozen=True)
class Day(SuccessRate):
    partial: bool


@dataclass(frozen=True)
class Range:
    min: float
    median: float
    max: float


@dataclass(frozen=True)
class Failures:
    category: str
    kind: FailureKind
    count: int
    share_of_failures: float
    advice: str


@dataclass(frozen=True)
class Percentiles:
    count: int = 0
    p50_s: float | None = None
    p95_s: float | None = None
    p99_s: float | None = None


@dataclass(frozen=True)
class Latency:
    action: str | None
    """None for all actions together."""
    successes: Percentiles
    failures: Percentiles


@dataclass(frozen=True)
class ListedCall:
    """An execution that someone should look at."""

    execution_id: str
    timestamp: str
    action: str
    status: str
    category: str | None
    duration_s: float | None
    ambiguous_attempt: str | None
    """The category of an attempt whose outcome is not known, be it the last or an earlier one."""


@dataclass(frozen=True)
class LayerScore:
    layer: str
    question: str
    source: str
    """`telemetry`, `benchmark` or `not measured`."""
    passed: int | None = None
    total: int | None = None
    rate: float | None = None
    interval: Interval | None = None
    denominator: str | None = None
    window: str | None = None
    version: str | None = None
    missing_events: str | None = None


@dataclass(frozen=True)
class Change:
    name: str
    baseline_rate: float
    rate: float
    baseline_total: int
    total: int
    change: float
    change_interval: Interval
    baseline_p95_s: float | None = None
    p95_s: float | None = None


@dataclass(frozen=True)
class BaselineComparison:
    baseline_window: str
    same_mix: Change | None
    """Success on the actions that both have, with the baseline weighted to today's mix of them."""
    layers: list[Change]
    by_action: list[Change]
    not_compared: list[str]


@dataclass(frozen=True)
class Card:
    format: int
    synthetic: bool
    window: str
    environments: list[str]
    executions: int
    succeeded: int
    failed: int
    success_rate: float | None
    success_interval: Interval | None
    gate_failures: int
    unfinished: int
    days: int
    success_p50_s: float | None
    success_p95_s: float | None
    success_p99_s: float | None
    tasks: int
    tasks_with_a_failure: int
    funnel: list[FunnelStep]
    by_day: list[Day]
    daily_success_rate: Range | None
    daily_executions: Range | None
    by_action: list[SuccessRate]
    by_integration: list[SuccessRate]
    failures: list[Failures]
    latency: list[Latency]
    latency_method: str
    without_duration: int
    retry_time: Percentiles
    approval_wait: Percentiles
    slowest: list[ListedCall]
    ambiguous_writes: list[ListedCall]
    layers: list[LayerScore]
    baseline: BaselineComparison | None = None
