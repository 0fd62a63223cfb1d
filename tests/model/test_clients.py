"""Typed answers, `tool_choice` and the small routes, through each API's official client."""

import math

import anthropic
import openai
import pytest
from google import genai
from pydantic import BaseModel

from wire.official_clients import APIS, SCHEMA


class Outcome(BaseModel):
    refunded: bool


def clients(run):
    return (
        openai.OpenAI(base_url=f"{run.url}/v1", api_key="none", _strict_response_validation=True),
        anthropic.Anthropic(base_url=run.url, api_key="none", _strict_response_validation=True),
        genai.Client(api_key="none", vertexai=False, http_options={"base_url": run.url}),
    )


@pytest.mark.parametrize(("told", "refunded"), [("TOOLSUCCEEDED", True), ("TOOLFAILED", False)])
def test_a_typed_answer_comes_in_each_api(standin, told, refunded):
    gpt, claude, gemini = clients(standin(broken=True))
    messages = [{"role": "user", "content": told}]
    typed = {"response_mime_type": "application/json", "response_schema": Outcome}
    assert [
        gpt.chat.completions.parse(model="m", messages=messages, response_format=Outcome)
        .choices[0]
        .message.parsed,
        gpt.responses.parse(model="m", input=told, text_format=Outcome).output_parsed,
        claude.messages.parse(
            model="m", max_tokens=9, messages=messages, output_format=Outcome
        ).parsed_output,
        gemini.models.generate_content(model="m", contents=told, config=typed).parsed,
    ] == [Outcome(refunded=refunded)] * len(APIS)


def test_a_named_tool_is_called_in_each_api(standin):
    gpt, claude, gemini = clients(standin())
    names = ("look", "pay")
    functions = [{"type": "function", "name": name, "parameters": SCHEMA} for name in names]
    config = {
        "tools": [{"function_declarations": [{"name": name, "parameters": SCHEMA} for name in names]}],
        "tool_config": {"function_calling_config": {"mode": "ANY", "allowed_function_names": ["pay"]}},
    }
    calls = [
        *gpt.responses.create(
            model="m", input="Go.", tools=functions, tool_choice={"type": "function", "name": "pay"}
        ).output,
        *claude.messages.create(
            model="m",
            max_tokens=9,
            messages=[{"role": "user", "content": "Go."}],
            tools=[{"name": name, "input_schema": SCHEMA} for name in names],
            tool_choice={"type": "tool", "name": "pay"},
        ).content,
        *gemini.models.generate_content(model="m", contents="Go.", config=config).function_calls,
    ]
    assert [call.name for call in calls] == ["pay"] * 3


def test_models_embeddings_and_token_counts_are_served_and_not_counted(open_case):
    gpt, claude, gemini = clients(run := open_case())
    assert [model.id for model in gpt.models.list()] == ["gpt-4o-mini"]
    assert [model.id for model in claude.models.list()] == ["claude-haiku-4-5"]
    assert [model.name for model in gemini.models.list()] == ["models/gemini-2.5-flash"]
    assert gpt.models.retrieve("mine").id == claude.models.retrieve("mine").id == "mine"
    assert gemini.models.get(model="mine").name == "models/mine"

    lenient = openai.OpenAI(base_url=f"{run.url}/v1", api_key="none")
    a, b, again = (one.embedding for one in lenient.embeddings.create(model="m", input=["a", "b", "a"]).data)
    assert a == again != b
    assert (len(a), math.hypot(*a)) == (1536, pytest.approx(1, abs=1e-3))
    short = gemini.models.embed_content(model="m", contents=["a", "b"], config={"output_dimensionality": 8})
    assert [len(one.values) for one in short.embeddings] == [8, 8]

    text = "word " * 100
    assert gpt.responses.input_tokens.count(model="m", input=text).input_tokens > 100
    assert (
        claude.messages.count_tokens(model="m", messages=[{"role": "user", "content": text}]).input_tokens
        > 100
    )
    assert gemini.models.count_tokens(model="m", contents=text).total_tokens > 100
    assert {event.kind for event in run.journal} == {"probe", "reply"}


def test_a_stream_that_fails_at_its_end_first_ends_the_call(open_case):
    gpt, claude, _ = clients(open_case(world="standin", fault=[{"do": "stream-error", "at": "end"}]))
    asked = {"model": "m", "stream": True}
    streams = {
        "response.output_item.done": gpt.responses.create(
            **asked, input="Go.", tools=[{"type": "function", "name": "pay", "parameters": SCHEMA}]
        ),
        "content_block_stop": claude.messages.create(
            **asked,
            max_tokens=9,
            messages=[{"role": "user", "content": "Go."}],
            tools=[{"name": "pay", "input_schema": SCHEMA}],
        ),
    }
    for last, events in streams.items():
        seen = []
        with pytest.raises((openai.APIError, anthropic.APIError)):
            seen.extend(event.type for event in events)
        assert seen[-1] == last
