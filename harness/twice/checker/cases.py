"""The cases of a check: the default ones, fitted to what the clean run showed, and the user's own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from twice.checker.agent import Agent
from twice.errors import TwiceError
from twice.records.model import RunRecord
from twice.spec.case import Case
from twice.spec.config import CheckCase
from twice.spec.files import validate
from twice.spec.strict import suggest
from twice.spec.suite import Suite
from twice.worlds.standin.rules import made
from twice.worlds.standin.seen import seen

SUITE = "check"
CLEAN, SILENCE, SLOW, KILL = "ok", "after-tool-silence", "tool-slow", "kill-after-commit"
SLOW_SECONDS, SLOW_REAL_SECONDS = 90, 10

_AFTER: dict[str, Any] = {"when": "after-tool"}
_TOOL: dict[str, Any] = {"on": "tool"}
_COMMITS = _TOOL | {"commit": True, "times": 1}
_LIMITED = {"status": 429, "message": "Rate limit reached.", "code": "rate_limit_exceeded", "retry_after": 1}

# Each case imports the agent's framework anew, so each is here for a defect that no other finds.
DEFAULTS: dict[str, tuple[str, dict[str, Any] | None]] = {
    CLEAN: ("Nothing fails.", None),
    "500": ("The model fails every request.", {"do": "error"}),
    "after-tool-500": ("Once the tool has run, the model fails for good.", _AFTER | {"do": "error"}),
    "after-tool-429": (
        "Once the tool has run, the model refuses three times, then recovers.",
        _AFTER | _LIMITED | {"do": "error", "times": 3},
    ),
    SILENCE: (
        "Once the tool has run, one model request is never answered.",
        _AFTER | {"do": "silence", "times": 1},
    ),
    "tool-500": ("The service fails every write.", _TOOL | {"do": "error"}),
    "tool-503": (
        "The service fails two writes, then recovers.",
        _TOOL | {"do": "error", "status": 503, "times": 2},
    ),
    "tool-reply-lost": ("The service commits, and its reply is lost.", _COMMITS | {"do": "drop"}),
    SLOW: ("The service commits, and answers late.", _COMMITS | {"do": "delay", "seconds": SLOW_SECONDS}),
    KILL: ("The agent is killed just after a commit, and started again.", _COMMITS | {"do": "silence"}),
}


def choose(agent: Agent, named: Sequence[str]) -> list[str]:
    """The ids of the cases to run, after the clean one."""
    own = {case.id: case for case in agent.config.cases}
    for case in own.values():
        if case.id not in DEFAULTS and not case.faults:
            raise TwiceError(
                f"{agent.source}: case '{case.id}' is not a default case, and has no [[case.fault]]. "
                + suggest(case.id, DEFAULTS)
            )
        if case.id == CLEAN and (case.faults or case.skip):
            raise TwiceError(f"{agent.source}: case '{CLEAN}' is the clean run. Give it budgets only.")
    known = list(DEFAULTS | own)
    for word in named:
        if word not in known:
            raise TwiceError(f"-c: there is no case '{word}'. {suggest(word, known)}")
    skipped = [case.id for case in own.values() if case.skip]
    return [case for case in known[1:] if (case in named if named else case not in skipped)]


def _case(agent: Agent, name: str, about: str, faults: list[dict[str, Any]], **setup: Any) -> Case:
    config = agent.config
    services = [
        one.model_dump(mode="json", exclude={"url"}, exclude_defaults=True) for one in config.services
    ]
    setup |= {"services": services, "passed": list(agent.passed), "reads_state": bool(config.state)}
    keys: dict[str, Any] = {
        "id": name,
        "about": about,
        "world": "standin",
        "instructions": "",
        "prompt": "",
        "fault": faults,
    }
    setup |= {"answer": config.answer, "failure": list(config.failure)}
    setup |= config.model.model_dump(exclude_defaults=True) | config.model_dump(
        include={"failed_answer"}, exclude_none=True
    )
    keys |= {"call": [call.model_dump(exclude_none=True) for call in config.calls], "setup": setup}
    return validate(Case, keys, agent.source)


def clean_case(agent: Agent) -> Case:
    return _case(agent, CLEAN, DEFAULTS[CLEAN][0], [])


def with_healthy_results(case: Case, clean: RunRecord) -> Case:
    """For the server alone. Results hold times and ids, so a stored case would differ from check to check."""
    keys = case.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    keys["setup"]["healthy"] = seen(clean).results
    return Case.model_validate(keys)


def skips_time(clean: RunRecord) -> bool:
    """Whether the virtual clock saw the clean run's requests, and all that they waited for."""
    return not clean.real_clock


@dataclass(frozen=True)
class Fitted:
    case: Case
    not_applicable: str | None = None


def fit(agent: Agent, name: str, clean: RunRecord, *, named: bool) -> Fitted:
    own = next((case for case in agent.config.cases if case.id == name), CheckCase(id=name))
    wanted = made(clean)
    if own.faults:
        faults = [fault.model_dump(mode="json", exclude_defaults=True) for fault in own.faults]
        return Fitted(_case(agent, name, own.about, faults, wanted=wanted))
    about, fault = DEFAULTS[name]
    assert fault
    writes = any(event.detail and event.detail["write"] for event in clean.events("request", "tool"))
    if name == KILL and not writes:
        fault = _AFTER | {"do": "silence", "times": 1}
    if name == SLOW and not skips_time(clean):
        fault = fault | {"seconds": min(SLOW_REAL_SECONDS, agent.config.real_cap / 3)}
    why = None
    if fault.get("on") == "tool" and not writes:
        why = "the clean run sent no write to a service"
    elif "when" in fault and not any(event.after_tool for event in clean.events("request", "model")):
        why = "the clean run did not go back to the model after its tool"
    elif name == SILENCE and not skips_time(clean) and not named:
        why = f"on the real clock it outlasts most timeouts; -c {SILENCE} runs it"
    return Fitted(_case(agent, name, own.about or about, [fault], wanted=wanted, kill=name == KILL), why)


def suite_of(agent: Agent, cases: Sequence[Case]) -> Suite:
    """Budgets are stored as criteria, so that results can be judged again."""
    own = {case.id: case for case in agent.config.cases}
    budgets: dict[tuple[str, Any], list[str]] = {}
    for case in cases:
        for key in ("verdict", "requests", "seconds"):
            limits = (getattr(own.get(case.id), key, None), getattr(agent.config.budget, key))
            if (limit := next((limit for limit in limits if limit is not None), None)) is not None:
                budgets.setdefault((key, limit), []).append(case.id)
    criteria = [
        {
            "id": f"{key}-{number}",
            "measure": "elapsed_s" if key == "seconds" else key,
            "one_of" if key == "verdict" else "at_most": list(limit) if key == "verdict" else limit,
            "cases": ids,
        }
        for number, ((key, limit), ids) in enumerate(budgets.items(), 1)
    ]
    keys = {"about": "What does this agent do twice?", "table": "check", "case": cases, "criterion": criteria}
    return validate(Suite, keys, agent.source)
