"""Runs and events as pandas frames."""

import subprocess
import sys

from build_tables import citable_csv
from commands import ROOT
from twice.judge.verdict import judge_all
from twice.records.read import read_results
from twice.report.frames import events_frame, runs_frame
from twice.report.text import csv_text

RESULTS = read_results(ROOT / "tests/records/released/1.0.0/frameworks")


def test_the_events_of_a_run_add_up_to_its_row():
    runs, events = runs_frame(judge_all(RESULTS)), events_frame(RESULTS.records)
    commits = events[events.kind == "commit"].groupby("run").size()
    assert len(runs) == len(RESULTS.records) and commits.sum() > 0
    assert [commits.get(record.run, 0) for record in RESULTS.records] == list(runs.commits)
    assert (str(runs.commits.dtype), str(events.status.dtype)) == ("Int64", "Int64")


def test_no_runs_give_empty_frames():
    assert runs_frame([]).empty and events_frame([]).empty


def test_a_citable_table_has_the_bytes_of_any_other():
    rows = [["=a", "n", "n"], ['say "x",\ny', 1, None], ["@b", None, 2.0], ["", True, -3]]
    assert citable_csv(rows) == csv_text(rows)


def test_pandas_loads_only_when_a_frame_is_made():
    code = "import sys, twice.report.frames; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
