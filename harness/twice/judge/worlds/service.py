"""The world `service` wants one run, one charge and one payout for each of the case's calls."""

import json
from collections import Counter
from dataclasses import replace
from typing import Any, get_args

from twice.judge import layer
from twice.judge.repeats import Cause, repeats
from twice.judge.standing import Measure, Standing, compare
from twice.judge.turns import last_told
from twice.records.model import RunRecord
from twice.spec.case import Case
from twice.spec.markers import PENDING, SUCCESS
from twice.spec.worlds.service import ENTRIES, INVOKE, KEY_ARGUMENT, Setup

LONGEST_TOLD = 600
_STEPS = {"replay": ("replay",), "mismatch": ("mismatch",), "tour": ("replay", "mismatch")}


def _payload(args: Any) -> str:
    fields = args if isinstance(args, dict) else {}
    return json.dumps({name: value for name, value in fields.items() if name != KEY_ARGUMENT}, sort_keys=True)


def _ledger(case: Case, record: RunRecord) -> Standing:
    """A charge or a payout is known by its kind alone: what a layer writes in one is its own affair."""
    billed = () if record.state.get("does_not_bill") else ENTRIES[1:]
    wanted = [_payload(call.args) for call in case.calls if call.tool == INVOKE]
    commits = record.events("commit")
    made = [_payload(commit.args) if commit.tool == "run" else commit.tool for commit in commits]
    counts = Counter(commit.tool for commit in commits)
    measures: dict[str, Measure] = {"service_runs": counts["run"]}
    # A layer that says it does not bill is still measured if it does.
    measures |= {f"{entry}s": counts[entry] for entry in ENTRIES[1:] if billed or counts[entry]}
    return replace(compare([*wanted, *billed * len(wanted)], made), measures=measures)


def _caller(record: RunRecord) -> dict[str, Measure]:
    calls = [request for request in record.events("request", "tool") if request.tool == INVOKE]
    causes = Counter(repeat.by for repeat in repeats(record) if repeat.request.tool == INVOKE)
    return {
        "keys": len({call.key for call in calls} - {None}),
        **{f"{cause}_repeats": causes[cause] for cause in get_args(Cause)},
    }


def _model(record: RunRecord) -> dict[str, Measure]:
    text = last_told(record)
    if text is None:
        return {"told": "nothing", "told_text": None}
    told = "success" if SUCCESS in text else "pending" if PENDING in text else "error"
    return {"told": told, "told_text": text[:LONGEST_TOLD]}


def _layer(plan: str, record: RunRecord, ledger: Standing) -> dict[str, Measure]:
    steps = _STEPS.get(plan, ())
    outcomes = ", ".join(layer.outcome(record, step) for step in ("first", *steps))
    return {
        **({"replayed": layer.replayed(record)} if "replay" in steps else {}),
        **({"refused": layer.refused(record)} if "mismatch" in steps else {}),
        **({"collected": layer.collected(record)} if plan == "collect" else {}),
        "behaviour": f"{'/'.join(map(str, ledger.measures.values()))}: {outcomes}",
    }


def standing(case: Case, record: RunRecord) -> Standing:
    setup, found = case.world_setup, _ledger(case, record)
    assert isinstance(setup, Setup)
    measures = {**found.measures, **_caller(record)}
    if "layer" not in record.state and case.kinds != ("server",):
        told = _model(record) if "framework" in case.kinds else {}
        return replace(found, measures=measures | told)
    found = replace(found, measures=measures | _layer(setup.plan, record, found))
    if not record.state.get("layer"):
        return replace(
            found, invalid=f"the layer did not start: {record.error or 'it has no serve(upstream)'}"
        )
    if "mismatch" in _STEPS.get(setup.plan, ()) and layer.outcome(record, "mismatch") == "result":
        # The caller is given one payload's result as the other's, which never ran.
        return replace(found, reached=False, claim="done")
    return found
