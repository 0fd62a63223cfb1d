"""The breaks of real frameworks, from the reference run."""

from commands import ROOT
from twice.judge.breaks.explain import first_break
from twice.judge.verdict import VIOLATIONS, judge
from twice.records.read import read_results

RESULTS = ROOT / "results"
KNOWN = {
    "crewai/double-exec/after-tool-500/1": "framework retry",
    "adk/double-exec/stream-cut/1": "transport",
    "langgraph/double-exec/silence/1": "transport",
    "langgraph/cutoff/stream-args-cut/1": "parser",
    "langgraph/cutoff/answer-length/1": "validator",
    "smolagents/bad-replies/one-of-two-fails/1": "state",
}


def test_each_violation_has_a_break_that_cites_the_journal():
    results = read_results(RESULTS)
    runs = [judge(results.cases[one.suite, one.case], one) for one in results.records if one.rep == 1]
    breaks = {run.record.run: first_break(run) for run in runs if run.verdict in VIOLATIONS}
    assert all(found.cites for found in breaks.values())
    assert {run: breaks[run].layer for run in KNOWN} == KNOWN
