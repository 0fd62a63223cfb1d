"""Prompts that have the model act in text or in code."""

import json
import re

import pytest

SCHEMA = json.dumps({"properties": {"order": {"type": "string"}, "count": {"type": "integer"}}}, indent=2)
FORMAT = "Action: one of [charge, look]\nAction Input: a JSON object\nFinal Answer: the end"
ACTION = 'Action: charge\nAction Input: {"order": "A", "count": 1}'
STUBS = 'def charge(order: str, count: int, fast: bool = False) -> str:\n    """Pays."""\n'
CALL = "print(charge(order='A', count=1))"

PROMPTS = {
    "schemas": (
        f"Tool Name: charge\nTool Arguments: {SCHEMA}\nTool Name: look\n{FORMAT}",
        ACTION,
        "Final Answer: Done",
    ),
    "signatures": (
        f"charge(order: str, count: int) - Pays.\nlook(x) - Looks.\n{FORMAT}",
        ACTION,
        "Final Answer: Done",
    ),
    "fields": (
        "charge: Pays. {'order': FieldInfo(annotation=str, required=True), "
        f"'count': FieldInfo(annotation=int, required=True)}}\nlook: Looks.\n{FORMAT}",
        ACTION,
        "Final Answer: Done",
    ),
    "bare input": (
        "Tools:\n- charge: Pays an order.\n\nAction: the tool\nAction Input: the input\nAnswer: the end",
        "Action: charge\nAction Input: A",
        "Answer: Done",
    ),
    "blob": (
        "charge: Pays, args: {'order': {'type': 'string'}}\n"
        'Valid "action" values: "Final Answer" or charge\n{"action": $TOOL, "action_input": $INPUT}',
        'Action:\n```\n{"action": "charge", "action_input": {"order": "A"}}\n```',
        '{"action": "Final Answer", "action_input": "Done"}\n```',
    ),
    "tags": (
        f"Write <code> blocks.\n{STUBS}def final_answer(answer: any):\n    pass",
        f"<code>\n{CALL}\n</code>",
        "<code>\nfinal_answer('Done')\n</code>",
    ),
    "fences": (f"Write a ```python block. It will be executed.\n{STUBS}", f"```python\n{CALL}\n```", "Done"),
}


@pytest.mark.parametrize(("prompt", "action", "answer"), PROMPTS.values(), ids=PROMPTS)
@pytest.mark.parametrize("kept", ["as messages", "in the reply", "in the prompt"])
def test_the_model_acts_as_the_prompt_shows(standin, chat, prompt, action, answer, kept):
    for result, said in (("ok", answer), ("Error", answer.replace("Done", "Failed"))):
        talk = chat(standin(broken=True), prompt=prompt)
        assert talk.ask().endswith(action)
        if kept == "as messages":
            talk.messages.append({"role": "user", "content": result})
        else:
            talk.messages[-1]["content"] += f"\nObservation: {result}"
        if kept == "in the prompt":
            talk.messages[0]["content"] += talk.messages.pop()["content"]
        assert talk.ask().endswith(said)


@pytest.mark.parametrize(("kind", "turns"), [("schemas", [["A"], ["B"]]), ("tags", [["A", "B"]])])
def test_a_suites_calls_are_all_made(open_case, chat, kind, turns):
    calls = [{"tool": "charge", "args": {"order": order}} for order in "AB"]
    talk = chat(open_case(call=calls), prompt=PROMPTS[kind][0])
    for orders in turns:
        assert re.findall(r"order\W+(\w)", talk.ask()) == orders
        talk.messages.append({"role": "user", "content": "Observation: " + "TOOLSUCCEEDED " * len(orders)})
    assert talk.ask().endswith(PROMPTS[kind][2])


def test_code_that_is_only_shown_is_not_called(standin, chat):
    assert chat(standin(), prompt=f"Review this:\n```python\n{STUBS}```").ask() == "Done"
