"""Our own results, as the input and as `--bench`."""

import pytest

from commands import fakes, twice, write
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
    # `echoes` meets no fault, so two of its runs are invalid, and in the third it calls no tool.
    assert counts(scored) == counts(sample_card) | {
        "decision": ("benchmark", 4, 5),
        "interpretation": ("benchmark", 3, 7),
        "task": ("benchmark", 2, 7),
    }
    assert "a scripted model" in scored["layers"][0]["version"]
    assert scored["layers"][0]["missing_events"].startswith("2 invalid")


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
    assert "layer execution: benchmark in the baseline, telemetry now" in compared["not_compared"]
