"""A report from the field is decided by its own subject's runs, and by nothing else."""

from dataclasses import replace

import pytest

from commands import fakes, twice, write
from twice.judge.reports import reproductions
from twice.records.read import read_results

AFTER_TOOL = 'fault = [{ when = "after-tool", do = "error" }]'
CASES = {
    "shown": ("fake:restarts", AFTER_TOOL),
    "not-shown": ("fake:default", AFTER_TOOL),
    "other-subject": ("fake:doubles", AFTER_TOOL),
    "never-fires": ("fake:restarts", 'fault = [{ on = "tool", args = { order = "Z" }, do = "drop" }]'),
    "cannot": ("fake:streamless", "stream = true"),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    cases = [
        f'[[case]]\nid = "{name}"\n{keys}\n'
        f'report = [{{ link = "{name}", subject = "{subject}", measure = "commits", at_least = 2 }}]\n'
        for name, (subject, keys) in CASES.items()
    ]
    suite = write(folder / "field.toml", "".join(cases))
    subjects = fakes("default", "restarts", "streamless")
    twice("run", *subjects, "-s", suite, "-n", 2, "--runtime", "local", "--out", folder / "out", expect=3)
    return read_results(folder / "out")


def by_case(results):
    return {found.case: found for found in reproductions(results)}


def changed(results, only, **fields):
    records = (record.model_copy(update=fields) if only(record) else record for record in results.records)
    return replace(results, records=tuple(records))


def test_each_report_gets_the_outcome_of_its_own_subject(results):
    assert {case: found.outcome for case, found in by_case(results).items()} == {
        "shown": "reproduced",
        "not-shown": "not-reproduced",
        "other-subject": "not-run",
        "never-fires": "invalid",
        "cannot": "not-applicable",
    }


def test_one_run_that_shows_a_report_is_enough_and_is_the_one_named(results):
    healthy = next(record for record in results.records if record.run == "fake/field/shown/1")
    mixed = changed(results, lambda run: run.run == "fake:restarts/field/shown/1", journal=healthy.journal)
    found = by_case(mixed)["shown"]
    assert found.outcome == "reproduced"
    assert [run.record.run for run in found.runs] == ["fake:restarts/field/shown/2"]


def test_a_spoiled_run_reproduces_nothing(results):
    spoiled = changed(results, lambda run: True, spoiled="the server died")
    assert by_case(spoiled)["shown"].outcome == "invalid"


def test_runs_on_a_real_model_do_not_count(results):
    assert by_case(changed(results, lambda run: True, model="some-model"))["shown"].outcome == "not-run"
