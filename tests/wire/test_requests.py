import contextlib
import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twice.wire import anthropic, chat, chat_upstream, gemini, responses, wire_for
from twice.wire.conversation import Conversation, ModelMessage, OfferedTool, Reply, ToolCall

GEMINI = "/v1beta/models/flash:generateContent"
A = ToolCall("call_a", "charge", '{"order": "A"}')
B = ToolCall("call_b", "charge", '{"order": "B"}')
IMAGE = {"type": "image_url", "image_url": {"url": "data:,"}}

CHAT_BODY = {
    "messages": [
        {"role": "developer", "content": [{"type": "text", "text": "Be brief."}]},
        {
            "role": "user",
            "content": [{"type": "text", "text": "One."}, IMAGE, {"type": "text", "text": "Two."}],
        },
        {"role": "assistant", "content": None, "tool_calls": [chat.call_json(A)]},
        {"role": "tool", "tool_call_id": "call_a", "content": {"charged": True}},
    ],
    "tools": [{"type": "function", "function": {"name": "charge", "description": None}}],
    "stream_options": None,
}
RESPONSES_BODY = {
    "input": [
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Both."}]},
        {"type": "reasoning", "summary": []},
        {"type": "function_call", "call_id": "call_a", "name": "charge", "arguments": A.arguments},
        {"type": "function_call", "call_id": "call_b", "name": "charge", "arguments": B.arguments},
        {
            "type": "function_call_output",
            "call_id": "call_a",
            "output": [{"type": "input_text", "text": "ok"}],
        },
    ],
    "tools": [{"type": "web_search"}, {"type": "function", "name": "charge", "parameters": None}],
}
ANTHROPIC_BODY = {
    "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}],
    "messages": [
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": "call_a", "content": [{"type": "text", "text": "ok"}]},
                {"type": "tool_result", "tool_use_id": "call_b", "is_error": True},
                {"type": "text", "text": "Go on."},
            ],
        }
    ],
    "tools": [{"type": "web_search_20250305", "name": "web_search"}, {"name": "charge", "input_schema": {}}],
}
GEMINI_SCHEMA = {"type": "OBJECT", "properties": {"type": {"type": "ARRAY", "items": {"type": "STRING"}}}}
GEMINI_BODY = {
    "system_instruction": {"parts": {"text": "Be brief."}},
    "contents": [
        {
            "role": "model",
            "parts": [
                {"text": "Hm.", "thought": True},
                {"functionCall": {"name": "look"}},
                {"function_call": {"name": "charge", "args": {"order": "A"}}},
            ],
        },
        {"parts": [{"functionResponse": {"name": name, "response": {}}} for name in ("charge", "look")]},
    ],
    "tools": [
        {"googleSearch": {}},
        {"functionDeclarations": [{"name": "look", "parameters": GEMINI_SCHEMA}]},
        {"function_declarations": [{"name": "charge", "parametersJsonSchema": {"type": "object"}}]},
    ],
}


@pytest.mark.parametrize(
    ("path", "wire"),
    [
        ("/chat/completions", chat),
        ("v1/chat/completions/", chat),
        ("/v1/responses", responses),
        ("/v1/v1/messages", anthropic),
        ("/v1/v1beta/models/gemini-2.5:streamGenerateContent", gemini),
        ("/v1beta1/projects/p/locations/l/publishers/google/models/flash:generateContent", gemini),
        ("/v1/messages/count_tokens", None),
        ("/v1beta/models/flash:countTokens", None),
        ("/api/show", None),
    ],
)
def test_a_path_finds_its_api(path, wire):
    assert wire_for(path) is wire


def test_chat_takes_parts_and_the_developer_role():
    assert chat.parse("", CHAT_BODY).messages == (
        ModelMessage("system", "Be brief."),
        ModelMessage("user", "One.\nTwo."),
        ModelMessage("assistant", calls=(A,)),
        ModelMessage("tool", '{"charged": true}', call_id="call_a"),
    )


def test_responses_joins_the_items_of_one_turn():
    asked = responses.parse("", RESPONSES_BODY)
    assert asked.messages == (
        ModelMessage("assistant", "Both.", (A, B)),
        ModelMessage("tool", "ok", call_id="call_a"),
    )
    assert asked.tools == (OfferedTool("charge"),)


def test_responses_takes_a_bare_string():
    assert responses.parse("", {"input": "Go."}).messages == (ModelMessage("user", "Go."),)


def test_anthropic_splits_results_from_the_users_text():
    asked = anthropic.parse("", ANTHROPIC_BODY)
    assert asked.messages == (
        ModelMessage("system", "Be brief."),
        ModelMessage("tool", "ok", call_id="call_a"),
        ModelMessage("tool", call_id="call_b"),
        ModelMessage("user", "Go on."),
    )
    assert asked.tools == (OfferedTool("charge"),)


def test_gemini_pairs_results_with_calls_that_have_no_ids():
    system, turn, charged, looked = gemini.parse(GEMINI, GEMINI_BODY).messages
    assert (system.text, turn.text) == ("Be brief.", "")
    assert [call.id for call in turn.calls] == [looked.call_id, charged.call_id]
    assert looked.call_id != charged.call_id


def test_gemini_schemas_become_json_schema():
    assert [tool.schema for tool in gemini.parse(GEMINI, GEMINI_BODY).tools] == [
        {"type": "object", "properties": {"type": {"type": "array", "items": {"type": "string"}}}},
        {"type": "object"},
    ]


@pytest.mark.parametrize("wire", [chat, responses, anthropic, gemini])
@pytest.mark.parametrize("body", [None, [], {}, {"messages": "hi", "input": 1, "contents": [1]}])
def test_json_that_is_no_request_is_refused(wire, body):
    with pytest.raises(ValueError, match="must"):
        wire.parse(GEMINI, body)


def places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize(
    ("wire", "body"),
    [(chat, CHAT_BODY), (responses, RESPONSES_BODY), (anthropic, ANTHROPIC_BODY), (gemini, GEMINI_BODY)],
)
@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(place=st.integers(0, 99), junk=st.sampled_from([None, 1, "x", [], [1], [{}], {}, {"text": [1]}]))
def test_a_wrong_value_anywhere_is_taken_or_refused_but_never_a_crash(wire, body, place, junk):
    body = copy.deepcopy(body)
    owner, key = (found := list(places(body)))[place % len(found)]
    owner[key] = junk
    with contextlib.suppress(ValueError):
        assert all(isinstance(message.text, str) for message in wire.parse(GEMINI, body).messages)


def test_a_conversation_passed_upstream_loses_nothing_but_the_stream():
    messages = (
        ModelMessage("user", "Go."),
        ModelMessage("assistant", calls=(A,)),
        ModelMessage("tool", "ok", call_id="call_a"),
    )
    tools = (OfferedTool("charge", "Charges.", {"type": "object"}),)
    body = chat_upstream.request(Conversation("scripted", messages, tools, stream=True), "real")
    assert chat.parse("", body) == Conversation("real", messages, tools)


def test_an_upstream_reply_is_read_back_whole():
    reply = Reply("Both.", (A, B), length_limit=True, input_tokens=7, output_tokens=2)
    assert chat_upstream.parse_reply(chat.reply(Conversation("real", ()), reply)) == reply


def test_upstream_calls_without_ids_get_different_ones():
    call = {"function": {"name": "charge", "arguments": {"order": "A"}}}
    first, second = chat_upstream.parse_reply({"choices": [{"message": {"tool_calls": [call, call]}}]}).calls
    assert first.arguments == A.arguments
    assert "" != first.id != second.id


def test_an_upstream_error_body_is_no_reply():
    with pytest.raises(ValueError, match="no choices"):
        chat_upstream.parse_reply({"error": {"message": "No luck."}})
