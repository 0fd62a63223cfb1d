"""The world `support` wants each write of the case's calls once, each of its reads answered, and no more."""

import json
from dataclasses import replace
from typing import cast

from twice.judge.standing import Standing, compare
from twice.records.model import Event, RunRecord
from twice.records.redact import HOME
from twice.spec.case import Call, Case
from twice.spec.worlds.support import Setup, agrees


def _is(call: Call, event: Event | Call) -> bool:
    # Home folders are taken out of a reworded call, and not out of the case.
    wanted, given = (json.loads(HOME.sub("~", json.dumps(args))) for args in (call.args, event.args))
    return event.tool == call.tool and isinstance(given, dict) and agrees(wanted, given)


def standing(case: Case, record: RunRecord) -> Standing:
    setup = cast(Setup, case.world_setup)
    writes = [call for call in case.calls if setup.tool(call.tool).write]

    def place(write: Event | Call) -> int | None:
        """Writes that differ only in free text share the place of the first."""
        return next((n for n, call in enumerate(writes) if _is(call, write)), None)

    found = compare(map(place, writes), map(place, record.events("commit")))
    damaged = {fault.request for fault in record.events("fault") if fault.do != "delay"}
    fine = {reply.request for reply in record.events("reply") if reply.status == 200} - damaged
    answered = [request for request in record.events("request", "tool") if request.seq in fine]
    reads = [call for call in case.calls if call not in writes]
    return replace(found, reached=found.reached and all(any(_is(c, r) for r in answered) for c in reads))
