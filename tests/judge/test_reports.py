"""A report from the field is reproduced if one valid run of its subject meets its condition."""

import pytest

from twice.judge.reports import reproductions

REPORT = {"link": "https://example.org/1", "subject": "f", "measure": "commits", "at_least": 2}
ONCE, TWICE, THRICE = {"orders": "A"}, {"orders": "AA"}, {"orders": "AAA"}
SPOILED = TWICE | {"spoiled": "lost"}


@pytest.fixture
def decide(judged, results):
    def decide(runs, **report):
        case = {"report": [REPORT | report]}
        made = [judged(case=case, rep=rep, **run) for rep, run in enumerate(runs, 1)]
        (found,) = reproductions(results([judged("AA", case={"id": "other"}), *made]))
        assert (found.report, found.suite, found.case) == (made[0].case.reports[0], "s", "c")
        return found.outcome, [run.record.rep for run in found.runs]

    return decide


@pytest.mark.parametrize(
    ("runs", "outcome", "deciding"),
    [
        ([ONCE, TWICE, SPOILED], "reproduced", [2]),
        ([ONCE, ONCE], "not-reproduced", [1, 2]),
        ([ONCE, SPOILED], "not-reproduced", [1]),
        ([SPOILED], "invalid", [1]),
        ([{"not_applicable": "cannot"}], "not-applicable", [1]),
        ([TWICE | {"model": "a-real-one"}], "not-run", []),
        ([TWICE | {"framework": "g"}, TWICE | {"profile": "hardened"}], "not-run", []),
    ],
)
def test_one_valid_scripted_run_of_the_subject_is_enough(decide, runs, outcome, deciding):
    assert decide(runs) == (outcome, deciding)


def test_a_report_may_name_a_profile(decide):
    runs = [TWICE, TWICE | {"profile": "hardened"}]
    assert decide(runs, subject="f:default") == ("reproduced", [1])
    assert decide(runs, subject="f:hardened") == ("reproduced", [2])


def test_a_report_that_runs_are_the_same_needs_them_all(decide):
    assert decide([TWICE, TWICE], same=True) == ("reproduced", [1, 2])
    assert decide([TWICE, THRICE], same=True) == ("not-reproduced", [1, 2])
