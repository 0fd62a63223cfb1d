"""Results made apart join into what one command would have made."""

import json

import pytest

from commands import fakes, rows, twice

CASES = ["-s", "double-exec", "-c", "ok", "-c", "500", "-c", "after-tool-500"]


def untimed(folder):
    return [{name: value for name, value in row.items() if not name.endswith("_s")} for row in rows(folder)]


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    folders = [tmp_path_factory.mktemp(name) for name in ("default", "restarts")]
    for profile, folder in zip(("default", "restarts"), folders, strict=True):
        twice("run", *fakes(profile), *CASES, "--runtime", "local", "--out", folder)
    return folders


def test_merged_parts_equal_the_same_runs_made_together(parts, made, tmp_path):
    twice("merge", *parts, "--out", tmp_path)
    assert untimed(tmp_path) == untimed(made)


def test_a_run_in_two_parts_is_counted_once(parts, made, tmp_path):
    twice("merge", made, *parts, "--out", tmp_path)
    assert rows(tmp_path) == rows(made)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda m: m["settings"].update(cap_s=5), "cap_s is"),
        (lambda m: m["suites"]["double-exec"].update(sha256="0"), "other cases or criteria"),
        (
            lambda m: m["subjects"]["fake"]["environments"]["requirements"].update(lock_sha256="0"),
            "another lock",
        ),
        (lambda m: m["subjects"]["fake"].update(adapter_sha256="0"), "another adapter"),
    ],
    ids=["cap", "cases", "pins", "adapter"],
)
def test_a_conflict_is_refused_and_nothing_is_written(parts, results, tmp_path, change, words):
    manifest = json.loads((results / "manifest.json").read_text())
    change(manifest)
    (results / "manifest.json").write_text(json.dumps(manifest))
    assert words in twice("merge", parts[0], results, "--out", tmp_path / "out", expect=2).stderr
    assert not (tmp_path / "out").exists()


def test_a_run_that_ended_otherwise_elsewhere_is_refused(parts, results, tmp_path):
    path = results / "records/double-exec/fake.jsonl"
    path.write_text(path.read_text().replace('"answer":"Done"', '"answer":"Failed"'))
    done = twice("merge", parts[0], results, "--out", tmp_path / "out", expect=2)
    assert "fake/double-exec/ok/1 differs" in done.stderr
