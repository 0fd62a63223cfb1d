import json
import shutil
from dataclasses import replace

import pytest

from commands import twice
from twice.judge.diff import compare
from twice.judge.verdict import judge_all
from twice.records.read import read_results


@pytest.fixture(scope="module")
def cells(reference, patched):
    found = json.loads(twice("diff", reference, patched, "--format", "json", expect=1).stdout)
    return {(row["subject"], row["case"]): row for row in found}


@pytest.fixture(scope="module")
def runs(reference):
    return {run.record.run: run for run in judge_all(read_results(reference))}


def test_a_patch_changes_its_cell_and_no_other_despite_unequal_repetitions(cells):
    assert [key for key, row in cells.items() if row["status"] == "changed"] == [("layered", "500")]
    row = cells["layered", "500"]
    assert (row["a_model_requests"], row["b_model_requests"], row["a_reps"], row["b_reps"]) == (
        "4",
        "2",
        2,
        1,
    )


def test_cells_of_one_side_are_told_apart(cells):
    assert [cells[key]["status"] for key in [("twin", "ok"), ("layered", "drop")]] == ["only-a", "only-b"]


def test_a_run_that_went_past_the_smaller_cap_is_compared_up_to_it(cells, runs):
    assert runs["layered:hardened/double-exec/silence/1"].record.ending == "raised"
    row = cells["layered:hardened", "silence"]
    assert (row["status"], row["cut"], row["a_ending"], row["a_model_requests"]) == (
        "same",
        True,
        "hung",
        "2",
    )


def test_packages_stand_beside_the_cells_and_unequal_caps_are_flagged(reference, patched, tmp_path):
    after = shutil.copytree(patched, tmp_path / "after")
    manifest = json.loads((after / "manifest.json").read_text())
    manifest["subjects"]["layered"]["environments"]["requirements"]["packages"]["retrying"] = "2.0"
    manifest["subjects"]["layered:hardened"]["environments"]["requirements"]["packages"]["idle"] = "2.0"
    manifest["suites"]["double-exec"]["definition"]["case"][0]["prompt"] = "Another."
    (after / "manifest.json").write_text(json.dumps(manifest))
    lines = [" ".join(line.split()) for line in twice("diff", reference, after, expect=1).stdout.splitlines()]
    assert lines.index("double-exec 500 model requests 4 2 better") < lines.index("retrying - 2.0")
    assert "idle - 2.0" not in lines
    assert "double-exec ok prompt" in lines
    assert any(line.startswith("Unequal caps: 7200 s in A and 100 s in B") for line in lines)


def test_no_change_exits_0_and_a_lost_cell_or_no_common_cell_exits_3(reference, hostile, tmp_path):
    assert "0 of 28 cells changed." in twice("diff", reference, reference).stdout
    part = shutil.copytree(reference, tmp_path / "part")
    (part / "records/error-text/twin.jsonl").unlink()
    assert "2 not comparable" in twice("diff", reference, part, expect=3).stdout
    assert "No cell could be compared" in twice("diff", reference, hostile, expect=3).stdout


def status(a, b):
    return compare(("s", "suite", "case"), a, b, (7200, 7200))


def test_only_a_side_with_fewer_repetitions_may_lack_an_outcome(runs):
    good, bad = runs["layered/double-exec/ok/1"], runs["layered/double-exec/after-tool-500/1"]
    assert status([good], [good, good, bad]).status == "varies"
    assert status([good, good], [good, bad]).status == "changed"
    assert status([bad], [good, good]).status == "changed"


def test_time_is_compared_and_is_not_a_change(runs):
    run = runs["layered/double-exec/429/1"]

    def taking(factor):
        return replace(run, record=run.record.model_copy(update={"elapsed_s": run.record.elapsed_s * factor}))

    found = [status([run], [taking(factor)]) for factor in (1.05, 2, 0.5)]
    assert [(cell.status, cell.time_differs) for cell in found] == [("same", False), *[("same", True)] * 2]


def test_a_spoiled_run_is_no_change(runs):
    run = runs["layered/double-exec/ok/1"]
    spoiled = replace(run, verdict="invalid", record=run.record.model_copy(update={"spoiled": "killed"}))
    assert [status([run], side).status for side in ([spoiled], [run, spoiled])] == ["unknown", "same"]
