"""What the scripted model of a check calls and answers."""

import json
from typing import Annotated, Literal

import pytest
from jsonschema import Draft202012Validator
from pydantic import BaseModel, Field

from twice.spec.arguments import Inventor

TEXT = {"type": "string"}


def takes(*names, **optional):
    return {"type": "object", "properties": dict.fromkeys(names, TEXT) | optional, "required": list(names)}


def arguments(said):
    return json.loads(said[0]["arguments"])


def test_free_text_and_ids_are_new_in_each_call_and_the_rest_stays(standin, chat):
    schema = takes(
        "order", "refundReason", "request_id", "reason_code", "colour", "subject", note=TEXT, size=TEXT
    )
    run = standin([{"tool": "pay", "args": {"subject": "mine"}, "vary": ["colour"]}])
    talks = [chat(run, {"pay": schema}) for _ in range(2)]
    first, second = (arguments(talk.ask()) for talk in talks)
    assert {name for name in first if first[name] != second[name]} == {
        "refundReason",
        "request_id",
        "colour",
        "note",
    }
    assert (first["subject"], "size" in first) == ("mine", False)
    assert len({talk.messages[-1]["tool_calls"][0]["id"] for talk in talks}) == 2
    assert len({chat(run, {"pay": schema}).send().json()["id"] for _ in range(2)}) == 2


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "string", "pattern": r"^ord_[0-9a-f]{24}$"},
        {"type": "string", "pattern": r"^[A-Z]{2}\d+(-x)?$", "minLength": 9, "maxLength": 11},
        {"type": "string", "format": "uuid"},
        {"type": "array", "items": {"type": "integer", "minimum": 5}, "minItems": 3, "uniqueItems": True},
        {"type": "array", "items": {"enum": ["a", "b"]}, "minItems": 2, "uniqueItems": True},
        {"type": "array", "items": TEXT, "minItems": 2, "uniqueItems": True},
        {"type": "array", "items": TEXT, "maxItems": 0},
        {"type": "object", "additionalProperties": {"type": "integer"}, "minProperties": 2},
        {
            "type": "object",
            "properties": {"a": TEXT, "b": TEXT},
            "required": ["a"],
            "dependentRequired": {"a": ["b"]},
        },
        {"type": "number", "exclusiveMinimum": 0, "maximum": 5},
        {"type": "string", "maxLength": 3},
    ],
    ids=str,
)
@pytest.mark.parametrize("name", ["item", "reason", "amount"])
def test_arguments_fit_the_whole_schema(schema, name):
    whole = {"type": "object", "properties": {name: schema}, "required": [name]}
    checker = Draft202012Validator(whole, format_checker=Draft202012Validator.FORMAT_CHECKER)
    checker.validate(Inventor(wording="abc").invent(whole))


class Paid(BaseModel):
    receipt: str


class PaymentError(BaseModel):
    cause: str


class Outcome(BaseModel):
    refunded: bool = False
    needs_human: bool
    status: Literal["pending", "not_refunded", "failed", "refunded"]
    refund_id: str | None
    error: str | None
    errors: list[str]
    cents: Annotated[int, Field(ge=0)]
    outcome: PaymentError | Paid
    message: str


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ("ok", [True, False, "refunded", "Done", None, [], 1, {"receipt": "Done"}, "Done"]),
        ("Error", [False, True, "failed", None, "Failed", ["Failed"], 0, {"cause": "Failed"}, "Failed"]),
    ],
)
def test_a_typed_answer_says_whether_the_call_succeeded(standin, chat, result, expected):
    form = {"type": "json_schema", "json_schema": {"name": "o", "schema": Outcome.model_json_schema()}}
    answer = chat(standin(broken=True), {"pay": takes()}, response_format=form).play(result)[-1]
    assert list(Outcome.model_validate_json(answer).model_dump().values()) == expected


def test_a_schema_in_the_prompt_counts_and_failed_answer_overrides_its_fields(standin, chat):
    prompt = f"Answer with JSON that fits this schema:\n{json.dumps(takes('stand', 'text'))}"
    run = standin(broken=True, failed_answer='{"stand": "abgelehnt"}')
    assert json.loads(chat(run, {"pay": takes()}, prompt).play("Error")[-1])["stand"] == "abgelehnt"


def test_a_failure_is_still_known_when_the_answer_is_asked_for_again_or_by_a_later_stage(standin, chat):
    run = standin(broken=True)
    talk = chat(run, {"pay": takes()})
    assert talk.play("Error") == ["pay", "Failed"]
    talk.tools, talk.more = {}, {"response_format": {"type": "json_object"}}
    assert json.loads(talk.ask())["success"] is False
    assert chat(run, prompt="Sum this up: Failed").ask() == "Failed"
    assert chat(run, {"pay": takes()}, "Last time: Failed. Try again.").play() == ["pay", "Done"]


def test_free_text_is_also_known_by_the_start_of_its_name_or_by_its_description():
    schema = takes("order", "reason_for_refund", "grounds")
    schema["properties"]["grounds"] = TEXT | {"description": "Why the customer is refunded."}
    first, second = (Inventor(wording=wording).invent(schema) for wording in "ab")
    assert [name for name in first if first[name] == second[name]] == ["order"]


def test_tool_choice_is_obeyed(standin, chat):
    tools = {"look": takes(), "pay": takes(), "Outcome": takes(paid={"type": "boolean"})}
    assert chat(standin(), tools, tool_choice="none").ask() == "Done"
    named = {"type": "function", "function": {"name": "pay"}}
    assert chat(standin(), tools, tool_choice=named).play()[:2] == ["pay", "pay"]
    talk = chat(standin(broken=True), tools, tool_choice="required")
    talk.ask()
    assert talk.tell("Error") == [{"name": "Outcome", "arguments": '{"paid": false}'}]


A, B, C = ({"tool": name} for name in "abc")


@pytest.mark.parametrize(
    ("setup", "result", "turns"),
    [
        ({}, "ok", ["a", "Done"]),
        ({"all_tools": True}, "ok", ["a", "b", "c", "Done"]),
        ({"all_tools": True, "calls": [C]}, "ok", ["c", "a", "b", "Done"]),
        ({"calls": [B, A, B]}, "ok", ["b", "a", "b", "Done"]),
        ({"calls": [A, B], "parallel": True}, "ok", ["a+b", "Done"]),
        ({"calls": [A, B], "broken": True}, "Error", ["a", "Failed"]),
        ({"on_error": "retry", "broken": True}, "Error", ["a", "a", "a", "Failed"]),
    ],
    ids=str,
)
def test_the_calls_that_it_makes(standin, chat, setup, result, turns):
    assert chat(standin(**setup), {name: takes() for name in "abc"}).play(result) == turns


def test_of_parallel_calls_only_the_one_that_failed_is_made_again(standin, chat):
    talk = chat(standin([A, B], broken=True, parallel=True, on_error="retry"), {"a": takes(), "b": takes()})
    talk.ask()
    for call, result in zip(talk.messages[-1]["tool_calls"], ("Error", "ok"), strict=True):
        talk.messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    assert talk.play() == ["a", "Done"]


def test_an_agent_that_drops_the_ids_still_gets_each_call_once(standin, chat):
    talk = chat(standin([A, B]), {"a": takes(), "b": takes()})
    for name in "ab":
        assert talk.ask()[0]["name"] == name
        talk.messages[-1] = {"role": "tool", "content": "ok"}
    assert talk.ask() == "Done"


@pytest.mark.parametrize("world", ["check", "listed", "suite"])
def test_a_handoff_leads_to_the_agent_that_has_the_tool(standin, open_case, chat, world):
    run = open_case() if world == "suite" else standin([{"tool": "charge"}] * (world == "listed"))
    talk = chat(run, {"transfer_to_billing": takes()})
    assert talk.ask()[0]["name"] == "transfer_to_billing"
    talk.tools = {"transfer_to_triage": takes(), "charge": takes("order")}
    assert talk.tell()[0]["name"] == "charge"
    assert talk.tell("TOOLSUCCEEDED") == "Done"


@pytest.mark.parametrize(("result", "answer"), [("TOOLSUCCEEDED", "Done"), ("TOOLFAILED", "Failed")])
@pytest.mark.parametrize("world", ["check", "listed", "suite"])
def test_a_sub_agent_is_served_and_its_answer_passed_on(standin, open_case, chat, world, result, answer):
    calls = [{"tool": "billing"}, {"tool": "charge"}] * (world == "listed")
    run = open_case() if world == "suite" else standin(calls, broken=True)
    parent = chat(run, {"billing": takes("task")})
    helper = chat(run, {"charge": takes("order")}, arguments(parent.ask())["task"])
    assert helper.play(result) == ["charge", answer]
    assert parent.tell(answer) == answer


@pytest.mark.parametrize(("allowed", "turn"), [(True, "charge+charge"), (False, "charge")])
def test_a_twin_is_sent_unless_the_request_forbids_parallel_calls(open_case, chat, allowed, turn):
    talk = chat(open_case(fault=[{"do": "twin"}]), {"charge": takes()}, parallel_tool_calls=allowed)
    assert talk.play("TOOLSUCCEEDED") == [turn, "Done"]


@pytest.mark.parametrize(
    ("keys", "status"), [({}, 200), ({"strict_history": True}, 400), ({"world": "standin"}, 400)], ids=str
)
def test_a_call_with_no_result_is_refused_where_the_case_asks_for_it(open_case, chat, keys, status):
    talk = chat(open_case(**keys), {"charge": takes()})
    talk.ask()
    talk.messages.append({"role": "user", "content": "Go on."})
    assert talk.send().status_code == status
