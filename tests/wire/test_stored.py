"""A Responses request that names an earlier reply is answered from the whole conversation."""

import openai
import pytest

from twice.spec.markers import SUCCESS

TOOLS = [{"type": "function", "name": "charge", "parameters": {"type": "object"}}]
CALLS = [{"tool": "charge", "args": {"order": order}} for order in "AB"]


@pytest.fixture
def ask(open_case):
    run = open_case(script="again", call=CALLS)
    with openai.OpenAI(base_url=f"{run.url}/v1", api_key="none", max_retries=0) as client:

        def ask(stream=False, **keys):
            if not stream:
                return client.responses.create(model="m", tools=TOOLS, **keys)
            return list(client.responses.create(model="m", tools=TOOLS, stream=True, **keys))[-1].response

        yield ask


def results(response, *outputs):
    pairs = zip(response.output, outputs, strict=True)
    items = [{"type": "function_call_output", "call_id": c.call_id, "output": text} for c, text in pairs]
    return {"previous_response_id": response.id, "input": items}


@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
def test_a_success_from_an_earlier_request_is_not_forgotten(ask, stream):
    first = ask(stream, input="Go.")
    second = ask(stream, **results(first, f"A {SUCCESS}", "It failed."))
    assert [call.arguments for call in second.output] == ['{"order": "B"}']
    assert ask(stream, **results(second, f"B {SUCCESS}")).output_text == "Done"


def test_a_reply_that_was_not_stored_cannot_be_continued(ask):
    first = ask(input="Go.", store=False)
    with pytest.raises(openai.BadRequestError, match="not found"):
        ask(**results(first, "a", "b"))
