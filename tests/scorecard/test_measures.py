import pytest

from twice.errors import InconclusiveError
from twice.scorecard.vocabulary import only_reads


def at(clock, day=1):
    return f"2026-08-{day:02}T{clock}Z"


def test_the_latest_terminal_event_decides_and_unfinished_executions_are_apart(card, events):
    scored = card(
        events(
            f"{at('10:00:05')},a,,success,10,",
            f"{at('10:00:00')},a,send,failed,10,timeout",
            f"{at('10:00:09')},a,send,started,,",
            f"{at('10:00:00')},b,send,started,,",
            f"{at('10:00:00')},null,send,success,1,",
            f"{at('10:00:00')},  ,send,success,1,",
        )
    )
    assert (scored["executions"], scored["succeeded"], scored["unfinished"]) == (1, 1, 1)
    assert [row["name"] for row in scored["by_action"]] == ["send"]


def test_success_and_failure_at_one_instant_is_a_failure_in_either_order(card, events):
    rows = [f"{at('10:00:00')},a,send,success,10,", f"{at('10:00:00')},a,send,failed,5,"]
    scored = card(events(*rows))
    assert scored == card(events(*reversed(rows)))
    assert scored["failed"] == 1
    assert scored["funnel"][-1]["note"].startswith("1 ended as both")


def test_an_id_that_several_actions_share_is_warned_of(run, events):
    result = run(events(f"{at('10:00:00')},a,find,success,1,", f"{at('10:00:01')},a,send,success,1,"))
    assert "1 execution ids have more than one action" in result.stderr


def test_windows_divide_executions_by_their_last_terminal_event(card, events):
    path = events(
        f"{at('23:59:00')},a,send,failed,1,timeout",
        f"{at('00:00:00', 2)},a,send,success,1,",
        f"{at('23:59:59')},b,send,success,1,",
        f"{at('08:00:00')},c,send,started,,",
    )
    first, second = card(path, "--until", "2026-08-01"), card(path, "--since", "2026-08-02")
    assert [(one["executions"], one["failed"], one["unfinished"]) for one in (first, second)] == [
        (1, 0, 1),
        (1, 0, 0),
    ]
    assert first["funnel"][-1] == {"step": "in the window", "dropped": 1, "left": 1, "note": ""}


def test_a_day_is_partial_if_the_events_or_the_window_cut_it(card, events):
    times = [at("00:10:00"), at("13:00:00", 2), at("23:30:00", 2), at("09:00:00", 3)]
    path = events(*(f"{time},{n},send,success,1," for n, time in enumerate(times)))
    assert [day["partial"] for day in card(path)["by_day"]] == [False, False, True]
    cut = card(path, "--since", "2026-08-02T12:00Z")
    assert [day["partial"] for day in cut["by_day"]] == [True, True]
    assert cut["daily_success_rate"] is None


def test_other_environments_are_named_and_can_be_chosen(card, events):
    rows = [
        f"{at('10:00:00')},{n},send,success,1,,{name}" for n, name in enumerate(["PROD", "eu-1", "eu-1", ""])
    ]
    path = events(*rows, more=",environment")
    assert card(path)["funnel"][1]["note"] == "eu_1 2, no environment 1"
    assert card(path, "--environment", "EU-1")["executions"] == 2
    with pytest.raises(InconclusiveError, match=r"production only.*--environment"):
        card(path, "--environment", "moon")


def test_an_unknown_category_stays_unknown_until_the_user_names_it(card, events):
    path = events(
        f"{at('10:00:00')},a,send,failed,1,Gremlins",
        f"{at('10:00:00')},b,send,failed,1,",
        f"{at('10:00:00')},c,send,timed out,1,",
    )
    kinds = {row["category"]: row["kind"] for row in card(path)["failures"]}
    assert kinds == {"gremlins": "unknown", "unknown": "unknown", "timed_out": "ambiguous"}
    assert card(path, "--category", "gremlins=gate")["gate_failures"] == 1


def test_retry_time_and_approval_wait_are_apart_and_ignore_repeated_events(card, events):
    scored = card(
        events(
            f"{at('10:00:00')},a,send,failed,1,rate_limited",
            f"{at('10:00:05')},a,send,awaiting_approval,,",
            f"{at('10:01:05')},a,send,started,,",
            f"{at('10:01:07')},a,send,success,2000,",
            f"{at('10:00:00')},b,send,failed,1,rate_limited",
            f"{at('10:00:30')},b,send,failed,1,rate_limited",
            f"{at('10:00:00')},c,send,failed,1,approval_required",
            f"{at('10:00:30')},c,send,failed,1,approval_required",
        )
    )
    assert [scored[key]["count"] for key in ("retry_time", "approval_wait")] == [1, 1]
    assert (scored["retry_time"]["p50_s"], scored["approval_wait"]["p50_s"], scored["success_p50_s"]) == (
        7,
        60,
        2,
    )


@pytest.mark.parametrize(
    "action", ["send_email", "get_or_create_user", "mark_read", "frobnicate", "list_add"]
)
def test_a_name_that_leaves_any_doubt_is_a_write(action):
    assert not only_reads(action)


def test_a_write_column_overrules_the_name(card, events):
    cases = [
        ("a", "get_token", "yes"),
        ("b", "ping", "no"),
        ("c", "GMAIL_LIST_THREADS", ""),
        ("d", "ping", ""),
    ]
    rows = [f"{at('10:00:00')},{name},{action},failed,1,timeout,{write}" for name, action, write in cases]
    assert [call["execution_id"] for call in card(events(*rows, more=",write"))["ambiguous_writes"]] == [
        "a",
        "d",
    ]


def test_a_write_that_timed_out_is_listed_though_a_later_attempt_ended_otherwise(run, card, events):
    path = events(
        f"{at('10:00:00')},a,send,failed,1,timeout",
        f"{at('10:00:01')},a,send,success,1,",
        f"{at('10:00:02')},b,send,retrying,1,connection_reset",
        f"{at('10:00:03')},b,send,failed,1,rate_limited",
        f"{at('10:00:04')},c,send,failed,1,rate_limited",
        f"{at('10:00:05')},c,send,success,1,",
    )
    scored = card(path)
    listed = [(call["execution_id"], call["ambiguous_attempt"]) for call in scored["ambiguous_writes"]]
    assert listed == [("a", "timeout"), ("b", "connection_reset")]
    assert [(row["category"], row["count"]) for row in scored["failures"]] == [("rate_limited", 1)]
    assert "timeout, then success" in run(path).stdout


def test_an_execution_is_internal_though_only_its_first_event_says_so(card, events):
    rows = [
        "a,send,started,,,true",
        "a,send,failed,1,,",
        "b,send,started,,,",
        "b,send,ok,1,,",
        ",send,ok,1,,",
    ]
    scored = card(events(*(f"{at('10:00:00')},{row}" for row in rows), more=",internal"))
    assert (scored["executions"], scored["failed"]) == (1, 0)
    assert [step["dropped"] for step in scored["funnel"]] == [0, 0, 2, 1, 1, 0]


def test_telemetry_fills_two_layers_each_with_its_own_denominator(sample_card):
    layers = {row["layer"]: (row["source"], row["passed"], row["total"]) for row in sample_card["layers"]}
    unmeasured = ("not measured", None, None)
    assert layers == {
        "decision": unmeasured,
        "contract": ("telemetry", 4187 - 109 - 297, 4187 - 109),
        "execution": ("telemetry", 3277, 4187),
        "interpretation": unmeasured,
        "task": unmeasured,
    }


def test_the_contract_layer_is_not_measured_when_no_failure_has_a_cause(card, events):
    scored = card(events(f"{at('10:00:00')},a,send,success,1,", f"{at('10:00:00')},b,send,failed,1,"))
    assert scored["layers"][1]["source"] == "not measured"
