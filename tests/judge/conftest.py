import pytest

from judge.journals import commit, numbered
from twice.judge.verdict import judge
from twice.records.manifest import Manifest
from twice.records.model import RunRecord
from twice.records.read import StoredResults
from twice.spec.case import Case


@pytest.fixture
def judged():
    """Judges a run whose commits charge these orders, and whose other events are given as their fields."""

    def make(orders="", answer=None, *, events=(), case=None, **fields):
        journal = numbered([*events, *(commit("charge", {"order": order}) for order in orders)])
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


@pytest.fixture
def results():
    """The results of these runs, in which the `missing` ones were planned too."""

    def make(runs, *, missing=(), cap_s=7200):
        records, suites = tuple(run.record for run in runs), {}
        for run in runs:
            suites.setdefault(run.record.suite, {})[run.case.id] = run.case
        manifest = Manifest(
            twice="1",
            created="today",
            platform="any",
            settings={"runtime": "local", "cap_s": cap_s},
            subjects={r.subject: {"framework": r.framework, "profile": r.profile} for r in records},
            suites={
                name: {"sha256": "", "definition": {"case": list(cases.values())}}
                for name, cases in suites.items()
            },
            runs=[*missing, *(record.run for record in records)],
        )
        return StoredResults(manifest, records, {})

    return make
