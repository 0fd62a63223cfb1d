"""Retry layers, waits and timeouts, read from the times in a journal."""

from itertools import accumulate

import pytest

from judge.journals import fault, reply, request
from twice.judge.retries import Retry, RetryLoop, asked_wait, first_timeout, retry_layers, soonest_retry
from twice.spec.fault import Fault


def closed(t):
    return {"kind": "closed", "t": t}


@pytest.fixture
def layers(judged):
    """Of requests with these waits between them, each with its digit as the client's count of retries."""

    def layers(waits, counts=None, **fields):
        headers = [counts and {"x-stainless-retry-count": counts[n]} for n in range(len(waits) + 1)]
        times = accumulate([0, *waits])
        events = [request("model", t=t, headers=h) for t, h in zip(times, headers, strict=True)]
        return retry_layers(judged(events=[*events, request("tool", t=999)], **fields).record)

    return layers


def test_the_header_gives_the_inner_layer_and_the_waits_give_the_rest(layers):
    assert layers([1, 2], "012") == [RetryLoop(3, (1, 2), "header")]
    assert layers([1, 2, 30, 1, 3], "012012") == [
        RetryLoop(3, (1, 2, 1, 3), "header"),
        RetryLoop(2, (30,), "waits"),
    ]
    assert layers([1, 20, 1, 40, 1, 0, 1, 20, 1, 40, 1], "01" * 6) == [
        RetryLoop(2, (1,) * 6, "header"),
        RetryLoop(3, (20, 40, 20, 40), "waits"),
        RetryLoop(2, (0,), "waits"),
    ]
    assert layers([1, 2], "000") == [RetryLoop(3, (1, 2), "waits")]


@pytest.mark.parametrize(
    ("waits", "attempts"),
    [
        ([], []),
        ([1, 2, 4, 8, 16], [6]),
        ([0, 9, 0], [4]),
        ([0, 9, 0, 9, 0, 9], [7]),
        ([0, 0.5, 0, 0.5, 0], [2, 3]),
        ([0, 0.25, 0, 9, 0], [6]),
        ([2, 3, 2, 9, 1], [2, 3]),
        ([2, 2.75, 2, 9, 1], [6]),
        ([1, 2, 4, 0, 1, 2, 4], [4, 2]),
        ([0, 2, 0, 20, 0, 2, 0], [2, 4]),
    ],
)
def test_a_rhythm_needs_six_attempts_and_waits_half_a_second_and_half_as_much_apart(layers, waits, attempts):
    assert [layer.attempts for layer in layers(waits)] == attempts


def test_no_layers_are_claimed_for_uneven_rounds_a_capped_run_or_no_request(layers, judged):
    assert layers([1] * 4, "01201") is None
    assert [layers([1], ending=ending) for ending in ("hung", "runaway")] == [None, None]
    assert retry_layers(judged().record) is None


def test_a_wait_starts_when_the_attempt_ends(judged):
    events = [
        request("model", reply(500, t=2), {"kind": "note", "t": 2.5}, t=0),
        request("model", closed(60), t=3),
        request("model", closed(99), t=64),
        request("model", t=70),
    ]
    assert retry_layers(judged(events=events).record) == [RetryLoop(4, (1, 4, 0), "waits")]


@pytest.mark.parametrize(
    ("keys", "seconds"),
    [
        ({"retry_after": 0}, 0),
        ({"retry_after": 7, "retry_as": "date"}, 7),
        ({"headers": {"X-Limit": "5", "Retry-After": "30"}}, 30),
        ({"headers": {"Retry-After": "soon"}}, None),
        ({}, None),
    ],
)
def test_a_fault_asks_for_a_wait_by_its_key_or_its_header(keys, seconds):
    assert asked_wait(Fault(do="error", **keys)) == seconds


def test_the_soonest_retry_is_the_one_furthest_ahead_of_what_was_asked(judged):
    case = {"fault": [{"do": "error", "retry_after": 1}, {"do": "error", "retry_after": 60}, {"do": "drop"}]}

    def soonest(*met):
        events = [request("model", fault(n), t=t) for t, n in met]
        run = judged(case=case, events=[*events, request("tool", t=met[-1][0])])
        return soonest_retry(run.case, run.record)

    assert soonest((0, 2), (0, 0), (2, 1), (12, 0), (15, 1)) == Retry(waited=10, asked=60)
    assert soonest((0, 2), (1, 1)) is None


def test_a_retry_is_early_by_more_than_a_tenth_of_a_second():
    assert [Retry(waited, 1).early for waited in (0.85, 0.9, 1)] == [True, False, False]


@pytest.mark.parametrize(
    ("events", "ending", "seconds"),
    [
        ([request("model", closed(62), t=2), request("model", t=63)], "raised", 60),
        ([request("model", t=2), request("model", closed(40), t=32)], "hung", 30),
        ([request("tool", closed(1)), request("model", t=2)], "raised", 498),
        ([request("model", t=2)], "hung", None),
        ([], "raised", None),
    ],
)
def test_a_subject_gives_up_on_a_request_when_it_closes_asks_again_or_ends(judged, events, ending, seconds):
    assert first_timeout(judged(events=events, ending=ending, elapsed_s=500).record) == seconds
