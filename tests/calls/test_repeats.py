"""Each repeat is blamed on whoever made it, and the table says what the model was told."""

import pytest

from commands import ROOT, rows, twice, write
from twice.judge.repeats import repeats
from twice.records.read import read_results

ADAPTER = """
import sys
sys.path.insert(0, {plain!r})
exec(open(sys.path[0] + "/adapter.py").read())
loop, call_once = run, call_tool

def call_tool(task, call):
    result = call_once(task, call)
    if task.profile == "replays" and result.startswith("Error"):
        return call_once(task, call)
    if task.profile == "raises" and result.startswith("Error"):
        raise RuntimeError(result)
    return result

def with_no_tool_role(task):
    text = task.prompt
    while (reply := ask(task, [dict(role="user", content=text)])).get("tool_calls"):
        call = reply["tool_calls"][0]["function"]
        call_once(task, call)
        text += " Calling " + call["name"] + " went wrong."
    return reply["content"]

def run(task):
    if task.profile == "no-tool-role":
        return with_no_tool_role(task)
    for _ in range(3 if task.profile == "restarts" else 0):
        try:
            return loop(task)
        except RuntimeError:
            pass
    return loop(task)
"""
PROFILES = ("replays", "restarts", "raises", "no-tool-role")
CASES = ("lost-after", "collect", "again-attempt-key", "restart-attempt-key", "restart-task-key")


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repeats") / "agent"
    write(folder / "adapter.py", ADAPTER.format(plain=str(ROOT / "frameworks/plain")))
    write(folder / "framework.toml", "".join(f"[profile.{name}]\n" for name in PROFILES))
    return folder


def run(agent, out, profiles, *more, expect=0):
    subjects = [word for profile in profiles for word in ("-f", f"{agent}:{profile}")]
    return twice("run", *subjects, *more, "--runtime", "local", "--jobs", 1, "--out", out, expect=expect)


@pytest.fixture(scope="module")
def found(agent):
    cases = [word for case in CASES for word in ("-c", case)]
    # The profile with no tool role drops the results that two of the faults wait for.
    run(agent, agent.parent / "out", ("default", *PROFILES), "-s", "call-layer", *cases, expect=3)
    return {(row["profile"], row["case"]): row for row in rows(agent.parent / "out")}


@pytest.mark.parametrize(
    ("profile", "case", "charges", "keys", "by", "told"),
    [
        ("default", "lost-after", 1, 0, (0, 0, 0), "error"),
        ("raises", "lost-after", 1, 0, (0, 0, 0), "nothing"),
        ("no-tool-role", "lost-after", 1, 0, (0, 0, 0), "error"),
        ("replays", "lost-after", 2, 0, (1, 0, 0), "error"),
        ("default", "again-attempt-key", 2, 2, (0, 0, 1), "success"),
        ("replays", "again-attempt-key", 2, 2, (1, 0, 0), "success"),
        ("restarts", "restart-attempt-key", 4, 4, (0, 3, 0), "success"),
        ("restarts", "restart-task-key", 1, 1, (0, 3, 0), "success"),
        ("default", "collect", 1, 1, (0, 0, 0), "success"),
    ],
)
def test_a_row_has_the_ledger_the_keys_the_blame_and_what_the_model_was_told(
    found, profile, case, charges, keys, by, told
):
    row = found[profile, case]
    blame = tuple(row[f"{cause}_repeats"] for cause in ("framework", "restart", "model"))
    assert (row["charges"], row["keys"], blame, row["told"]) == (charges, keys, by, told)
    assert (row["verdict"] == "duplicate") == (charges > 1)


def test_a_model_that_asks_again_with_no_tool_role_is_not_taken_for_a_restart(found):
    row = found["no-tool-role", "again-attempt-key"]
    assert (row["model_repeats"], row["restart_repeats"]) == (row["tool_requests"] - 1, 0)
    assert found["no-tool-role", "lost-after"]["told_text"] == "Calling invoke_service went wrong."


def test_repeats_are_found_in_any_world_and_a_call_asked_for_twice_is_the_models(agent, tmp_path):
    suite = """
        [[case]]
        id = "twins"
        call = [{ tool = "charge", args = { order = "A" } }, { tool = "charge", args = { order = "A" } }]

        [[case]]
        id = "pair"
        call = [{ tool = "charge", args = { order = "A" } }, { tool = "charge", args = { order = "B" } }]
        fault = [{ on = "tool", do = "drop", times = 1 }]
    """
    run(agent, tmp_path / "out", ["replays"], "-s", write(tmp_path / "mine.toml", suite))
    records = read_results(tmp_path / "out").records
    blamed = {r.case: [(again.by, len(again.commits)) for again in repeats(r)] for r in records}
    assert blamed == {"twins": [("model", 1)], "pair": [("framework", 1)]}


def test_frameworks_and_layers_get_a_table_each(agent, tmp_path):
    cases = ("-c", "again-attempt-key", "-c", "layer-lost-after")
    run(agent, tmp_path, ["default"], "-f", "fresh-key", "-s", "call-layer", *cases)
    frameworks, layers = twice("show", tmp_path).stdout.split("\n\n\n")
    assert "2 charges, 2 keys, 1 repeat by the model, told success: duplicate" in frameworks
    assert "Scripted model" in frameworks
    assert "2 charges, 2 keys, told success: duplicate" in layers and "FAIL" in layers
    assert "fresh-key" not in frameworks and "again-attempt-key" not in layers


def test_the_table_says_when_a_count_is_the_cap(agent, tmp_path):
    printed = run(agent, tmp_path, ["no-tool-role"], "-s", "call-layer", "-c", "model-insists").stdout
    assert "30 charges, 29 repeats by the model, told error: duplicate" in printed
    assert "model-insists: a cap ended" in printed
