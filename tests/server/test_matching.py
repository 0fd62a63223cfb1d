"""A request meets the first fault that matches it and is not used up."""

import pytest

from twice.server.faults import Arrival, Faults
from twice.spec.fault import Fault

MODEL, AFTER_TOOL = {"on": "model"}, {"on": "model", "after_tool": True}


def tool(name="charge", args=None):
    return {"on": "tool", "tool": name, "args": args}


def met(faults, requests):
    """For each request, the place of the fault that it meets."""
    given = [Fault(do="drop", **keys) for keys in faults]
    table = Faults(given)
    found = [table.meet(Arrival(**request)) for request in requests]
    assert all(one[1] is given[one[0]] for one in found if one)
    return [one and one[0] for one in found]


def test_a_fault_meets_only_the_side_that_it_is_on():
    assert met([{}], [MODEL, AFTER_TOOL, tool()]) == [0, 0, None]
    assert met([{"on": "tool"}], [MODEL, AFTER_TOOL, tool()]) == [None, None, 0]


def test_after_tool_waits_for_a_request_that_holds_a_result():
    assert met([{"when": "after-tool"}], [MODEL, AFTER_TOOL, MODEL]) == [None, 0, None]


def test_a_fault_that_names_a_tool_spares_the_others():
    assert met([{"on": "tool", "tool": "refund"}], [tool(), tool(None), tool("refund")]) == [None, None, 0]


@pytest.mark.parametrize(
    ("args", "meets"),
    [
        ({"order": "B", "note": None}, True),
        ({"order": "B", "note": None, "cents": 5}, True),
        ({"order": "A", "note": None}, False),
        ({"order": "B"}, False),
        (["order", "note"], False),
        (None, False),
    ],
)
def test_a_call_must_have_all_of_a_faults_arguments_and_may_have_more(args, meets):
    fault = {"on": "tool", "args": {"order": "B", "note": None}}
    assert met([fault], [tool(args=args)]) == [0 if meets else None]


def test_times_counts_only_the_requests_that_match():
    fault = {"when": "after-tool", "times": 3}
    assert met([fault], [MODEL, AFTER_TOOL, tool(), *[AFTER_TOOL] * 3]) == [None, 0, None, 0, 0, None]
    fault = {"on": "tool", "args": {"order": "B"}, "times": 1}
    assert met([fault], [tool(args={"order": order}) for order in "ABB"]) == [None, 0, None]


def test_faults_take_turns_in_the_order_of_the_case():
    assert met([{"times": 1}, {"times": 2}, {}, {}], [MODEL] * 6) == [0, 1, 1, 2, 2, 2]
    assert met([{"on": "tool"}, {}], [MODEL]) == [1]
