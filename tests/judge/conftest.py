import pytest

from twice.judge.verdict import judge
from twice.records.model import Event, RunRecord
from twice.spec.case import Case


@pytest.fixture
def judged():
    """Judges a run whose commits charge these orders, and whose other events are given as their fields."""

    def make(orders="", answer=None, *, events=(), case=None, **fields):
        commits = [{"kind": "commit", "tool": "charge", "args": {"order": order}} for order in orders]
        journal = [Event(**{"seq": n, "t": 0} | event) for n, event in enumerate([*events, *commits], 1)]
        case = Case.model_validate({"id": "c"} | (case or {}))
        given = {
            "framework": "f",
            "profile": "default",
            "model": "script:once",
            "suite": "s",
            "rep": 1,
            "seed": 0,
        }
        given |= {"case": case.id, "ending": "raised" if answer is None else "answered", "answer": answer}
        return judge(case, RunRecord(**given | fields, journal=journal))

    return make
