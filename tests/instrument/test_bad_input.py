"""Bad input gets one clear error, and loses nothing."""

import pytest

from commands import fakes, rows, twice, write

OK = ["-s", "double-exec", "-c", "ok", "--runtime", "local"]


def error_of(*arguments, **options):
    done = twice(*arguments, expect=2, **options)
    errors = [line for line in done.stderr.splitlines() if line.startswith("error: ")]
    assert len(errors) == 1 and not done.stdout, done.stderr
    return done.stderr[done.stderr.index("error: ") :]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-f", "langraph"], "Did you mean 'langgraph'?"),
        (["-f", "smolagents:litelm"], "Did you mean 'litellm'?"),
        (["-s", "double-exe"], "Did you mean 'double-exec'?"),
        (["-s", "double-exec", "-c", "silense"], "Did you mean 'silence'?"),
        (["-s", "missing.toml"], "missing.toml: cannot be read"),
        (["-s", "double-exec", "--script", "onse"], "Did you mean 'once'?"),
        (["--cap", "0"], "--cap"),
        (["--model", "m"], "--base-url"),
    ],
)
def test_an_unknown_name_or_a_bad_flag_is_named(tmp_path, arguments, words):
    assert words in error_of("run", *arguments, "--runtime", "local", cwd=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("flags", [[], ["--fresh"]], ids=["forked", "fresh"])
@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("import json\nimport no_such_package", "line 2: ModuleNotFoundError"),
        ("def run(task:", "SyntaxError"),
        ("def start(task): ...", "defines no function run(task)"),
    ],
)
def test_a_broken_adapter_is_named_and_leaves_nothing_behind(tmp_path, source, words, flags):
    adapter = write(tmp_path / "mine/adapter.py", source)
    error = error_of("run", "-f", adapter.parent, *OK, *flags, "--out", tmp_path / "out")
    assert str(adapter) in error and words in error
    assert not (tmp_path / "out").exists()


def test_a_measure_that_does_not_exist_is_named_before_any_run(tmp_path):
    suite = write(
        tmp_path / "s.toml", '[[criterion]]\nid = "c"\nmeasure = "comits"\nat_most = 1\n[[case]]\nid = "a"'
    )
    assert "Did you mean 'commits'?" in error_of("run", *fakes("default"), "-s", suite, cwd=tmp_path)


def test_out_never_overwrites_other_results(tmp_path):
    twice("run", *fakes("default"), *OK, "--out", tmp_path)
    before = rows(tmp_path)
    assert "other subjects" in error_of("run", *fakes("doubles"), *OK, "--out", tmp_path)
    assert "cap_s" in error_of("run", *fakes("default"), *OK, "--cap", 9, "--out", tmp_path)
    assert rows(tmp_path) == before


def test_out_never_writes_among_other_files(tmp_path):
    write(tmp_path / "notes.txt", "mine")
    assert "holds other files" in error_of("run", *fakes("default"), *OK, "--out", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
