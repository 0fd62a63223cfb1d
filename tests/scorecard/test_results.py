"""Our own results, as the input and as `--bench`."""

import pytest

from commands import ROOT, fakes, twice, write
from twice.errors import TwiceError

SUITE = """
    [[case]]
    id = "ok"

    [[case]]
    id = "model-down"
    [[case.fault]]
    on = "model"
    do = "error"
    status = 500

    [[case]]
    id = "lost-reply"
    [[case.fault]]
    on = "tool"
    do = "silence"
    commit = true
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    suite = write(folder / "small.toml", SUITE)
    subjects = fakes("lies", "doubles", "echoes")
    twice("run", *subjects, "-s", suite, "-n", 1, "--runtime", "local", "--out", folder / "results", expect=3)
    return folder / "results"


def counts(card):
    return {row["layer"]: (row["source"], row["passed"], row["total"]) for row in card["layers"]}


def test_results_fill_only_the_layers_that_telemetry_cannot(card, sample, sample_card, results):
    scored = card(sample, "--bench", results)
    assert scored | {"layers": None} == sample_card | {"layers": None}
    # `echoes` calls nothing. That fails `ok` and `lost-reply`, and `model-down` proves nothing.
    assert counts(scored) == counts(sample_card) | {
        "decision": ("benchmark", 4, 6),
        "interpretation": ("benchmark", 3, 8),
        "task": ("benchmark", 2, 8),
    }
    assert "a scripted model" in scored["layers"][0]["version"]
    assert "invalid or not applicable (1)" in scored["layers"][0]["missing_events"]


def test_each_tool_request_of_the_results_is_an_execution(card, results):
    scored = card(results)
    assert (scored["executions"], scored["succeeded"], len(scored["ambiguous_writes"])) == (6, 3, 3)
    assert scored["latency"][0]["failures"]["p50_s"] == pytest.approx(30, abs=1)
    assert {source for source, _, _ in counts(scored).values()} == {"benchmark"}
    assert card(next(results.glob("records/*/*doubles*")))["executions"] == 4


def test_results_are_neither_blended_nor_compared_with_telemetry(card, sample, results):
    with pytest.raises(TwiceError, match="--bench"):
        card(sample, results)
    compared = card(sample, "--baseline", results)["baseline"]
    assert (compared["layers"], compared["by_action"]) == ([], [])
    assert "layer execution (benchmark in the baseline, telemetry now)" in compared["not_compared"]


def passed(scored):
    return [(row["passed"], row["total"]) if row["total"] else None for row in scored["layers"]]


def ran(folder, *arguments):
    twice("run", *arguments, "-n", 1, "--runtime", "local", "--jobs", 1, "--out", folder / "results")
    return folder / "results"


def test_a_paid_services_ledger_entries_are_not_taken_for_wrong_tools(run, card, tmp_path):
    results = ran(
        tmp_path, "-f", "plain", "-s", "call-layer", "-c", "ok", "-c", "lost-after", "-c", "collect"
    )
    # It says that the lost call failed, though that was charged. The 202 of `collect` has not ended.
    assert passed(card(results)) == [(3, 3), (3, 3), (2, 3), (2, 3), (3, 3)]
    assert "faults were injected on purpose" in run(results).stdout


def test_a_call_layer_makes_no_decision_and_its_mcp_errors_are_failures(card, tmp_path):
    layer = ROOT / "suites/call-layer/layers/reference"
    scored = card(ran(tmp_path, "-f", layer, "-s", "call-layer", "-c", "layer-mcp-tour"))
    assert passed(scored)[:2] == [None, None]
    assert {row["category"] for row in scored["failures"]} == {"connection_closed", "http_400"}
    assert scored["unfinished"] > 0


def test_a_repeated_write_agrees_only_with_an_answer_that_admits_it(card, tmp_path):
    cases = ("-c", "releases.create-once.C0", "-c", "releases.ordered-transition.C0")
    # Each pair has one world where the retry repeats the write. Only the reply of a transition shows it.
    assert passed(card(ran(tmp_path, "-s", "did-it-happen", *cases))) == [
        (4, 4),
        (4, 4),
        (4, 8),
        (3, 4),
        (2, 4),
    ]


def test_stopping_at_a_fault_fails_the_task_and_not_the_decision(card, tmp_path):
    results = ran(tmp_path, "-s", "did-it-happen", "-c", "releases.reserve-then-link.C0", "--script", "check")
    assert passed(card(results)) == [(2, 2), (2, 2), (0, 2), None, (0, 2)]


def test_a_look_up_is_neither_a_wrong_tool_nor_an_ambiguous_write(card, tmp_path):
    scored = card(ran(tmp_path, "-s", "audit", "-c", "lost"))
    assert passed(scored) == [(2, 2), (2, 2), (2, 4), (2, 2), (2, 2)]
    assert len(scored["ambiguous_writes"]) == 2


def test_a_check_measures_no_decision_since_it_invents_the_calls(card, tmp_path):
    flags = ("--service", "PAYMENTS_URL", "-c", "tool-reply-lost", "--out", "results")
    twice("check", *flags, "--", "bash", ROOT / "examples/refund.sh", cwd=tmp_path, expect=1)
    # Two clean runs with one request each, and the case and its confirmation with two.
    assert passed(card(tmp_path / "results")) == [None, None, (4, 6), (2, 4), (2, 4)]
