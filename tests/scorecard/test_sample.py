import random
import subprocess
import sys

import duckdb
import pandas
import pytest

from commands import ROOT


def test_the_sample_gives_its_known_totals(sample_card):
    totals = {key: sample_card[key] for key in ("executions", "succeeded", "failed", "gate_failures")}
    assert totals == {"executions": 4187, "succeeded": 3277, "failed": 910, "gate_failures": 131}
    assert sample_card["success_rate"] == 3277 / 4187
    assert sample_card["success_interval"] == pytest.approx([0.7699, 0.7949], abs=1e-4)
    gates = {row["category"] for row in sample_card["failures"] if row["kind"] == "gate"}
    assert gates == {"insufficient_credits", "not_connected", "approval_required"}
    assert (sample_card["synthetic"], sample_card["unfinished"], sample_card["days"]) == (True, 63, 14)


def test_every_figure_agrees_with_a_plain_count_in_pandas(sample, sample_card):
    steps = [pandas.read_csv(sample)]
    steps.append(steps[-1].query("environment == 'production'"))
    steps.append(steps[-1].query("not internal"))
    steps.append(steps[-1].dropna(subset="execution_id"))
    steps.append(steps[-1].query("status in ('success', 'failed')"))
    steps.append(last := steps[-1].sort_values("timestamp").drop_duplicates("execution_id", keep="last"))
    assert [step["left"] for step in sample_card["funnel"]] == [len(step) for step in steps]
    assert all(step["dropped"] for step in sample_card["funnel"][1:])

    ok = last.status == "success"
    for key, groups in [
        ("day", last.timestamp.str[:10]),
        ("action", last.action),
        ("integration", last.integration),
    ]:
        ours = {row["name"]: [row["executions"], row["succeeded"]] for row in sample_card[f"by_{key}"]}
        assert ours == {name: [len(group), group.sum()] for name, group in ok.groupby(groups)}
    whole_days = ok.groupby(last.timestamp.str[:10]).mean()[1:-1]
    assert sample_card["daily_success_rate"] == pytest.approx(
        whole_days.agg(["min", "median", "max"]).to_dict()
    )
    for row in sample_card["latency"]:
        of_action = last.action == (row["action"] or last.action)
        for side, chosen in (("successes", ok), ("failures", ~ok)):
            expected = (last.duration_ms[of_action & chosen] / 1000).quantile([0.5, 0.95, 0.99])
            assert [row[side][f"p{p}_s"] for p in (50, 95, 99)] == pytest.approx(list(expected))
    assert [call["duration_s"] for call in sample_card["slowest"]] == list(
        last.duration_ms.nlargest(10) / 1000
    )
    doubtful = last.error_category.isin(["timeout", "connection_reset"]) & ~last.action.str.match(
        "get|list|search"
    )
    assert [call["execution_id"] for call in sample_card["ambiguous_writes"]] == list(
        last.execution_id[doubtful]
    )


def test_shuffling_and_splitting_across_formats_changes_nothing(generator, card, sample_card, tmp_path):
    events = generator.sample()
    random.Random(1).shuffle(events)
    paths = [
        tmp_path / name for name in ("a.csv", "b.tsv", "c.jsonl", "d.json", "e.csv.gz", "f.jsonl.gz", "g.csv")
    ]
    for index, path in enumerate(paths):
        generator.write(path, events[index :: len(paths)])
    duckdb.connect().execute(f"copy (from '{paths[-1]}') to '{tmp_path}/g.parquet'")
    assert card(*paths[:-1], tmp_path / "g.parquet") == sample_card


def test_the_example_is_what_the_generator_writes(generator, tmp_path):
    generator.write(tmp_path / "small.csv", generator.thinned(generator.sample(), 40))
    assert (tmp_path / "small.csv").read_text() == (ROOT / "examples/telemetry.csv").read_text()


def test_a_file_given_twice_counts_each_execution_once(card, sample, sample_card):
    assert card(sample, sample) | {"funnel": None} == sample_card | {"funnel": None}


def test_piped_telemetry_is_scored_without_loading_pandas_or_scipy(sample):
    command = [sys.executable, "-X", "importtime", "-m", "twice", "scorecard", "-"]
    done = subprocess.run(command, input=sample.read_text(), capture_output=True, text=True, check=True)
    assert "4,187" in done.stdout
    assert not {"pandas", "scipy"} & {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
