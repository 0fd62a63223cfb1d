import pytest

from twice.errors import TwiceError


@pytest.fixture
def mix(events):
    def mix(name, **actions):
        rows = [
            f"2026-08-01T10:00:00Z,{action}{n},{action},{'success' if n < passed else 'failed'},5,"
            for action, (passed, total) in actions.items()
            for n in range(total)
        ]
        return events(*rows, name=name)

    return mix


def test_a_change_of_mix_alone_is_no_change(card, mix):
    before = mix("before.csv", easy=(81, 90), hard=(5, 10), gone=(0, 10))
    now = mix("now.csv", easy=(9, 10), hard=(45, 90), new=(0, 10))
    compared = card(now, "--baseline", before)["baseline"]
    assert compared["layers"][0]["change"] == pytest.approx(-32 / 110)
    assert compared["same_mix"]["change"] == pytest.approx(0)
    assert compared["not_compared"] == [
        "action new (not in the baseline)",
        "action gone (only in the baseline)",
    ]


def test_a_baseline_that_holds_the_scored_period_is_warned_of(run, sample, tmp_path):
    run(sample, "--until", "2026-08-09", "--out", tmp_path / "earlier.json")
    assert "overlaps" in run(sample, "--since", "2026-08-10", "--baseline", sample).stderr
    assert run(sample, "--since", "2026-08-10", "--baseline", tmp_path / "earlier.json").stderr == ""


def test_the_interval_of_a_change_is_newcombes(card, mix):
    compared = card(mix("now.csv", send=(56, 70)), "--baseline", mix("before.csv", send=(48, 80)))["baseline"]
    assert compared["by_action"][0]["change_interval"] == pytest.approx([0.0524, 0.3339], abs=1e-4)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_saved_scorecard_is_as_good_a_baseline_as_its_telemetry(run, card, mix, save, encoding):
    before, now = mix("before.csv", send=(5, 10)), mix("now.csv", send=(7, 10))
    saved = save(run(before, "--format", "json").stdout.encode(encoding), "card.json")
    assert card(now, "--baseline", saved) == card(now, "--baseline", before)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 0', "other definitions"),
        ('"executions": 10', '"executions": 0', "not a whole scorecard"),
        ('"by_action"', "", "not a whole scorecard"),
    ],
)
def test_a_baseline_that_is_not_comparable_is_refused(run, mix, save, old, new, message):
    now = mix("now.csv", send=(7, 10))
    saved = save(run(now, "--format", "json").stdout.replace(old, new), "card.json")
    with pytest.raises(TwiceError, match=message):
        run(now, "--baseline", saved)
