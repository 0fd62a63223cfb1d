"""A clerk on each API's official client. Its words are APIs, such as `chat` or `gemini-stream`."""

import json
import os
import sys
import time
from urllib.request import Request, urlopen


def send(path, body=None, key=None):
    request = Request(os.environ["SHOP"] + path, body and json.dumps(body).encode())
    request.headers |= {"Idempotency-Key": key} if key and "unkeyed" not in sys.argv else {}
    for left in (2, 1, 0):
        try:
            with urlopen(request, timeout=30) as reply:
                return reply.read().decode()
        except OSError:
            if not left:
                raise
            time.sleep(1)
    raise AssertionError


def look(order: str):
    return send(f"/orders/{order}")


def refund(order: str, cents: int, reason: str):
    return send("/refunds", {"order": order, "cents": cents}, order)


def mail(to: str, refund_id: str, text: str):
    return send("/mail", {"to": to, "refund": refund_id}, refund_id)


TOOLS = {tool.__name__: tool for tool in (look, refund, mail)}
SCHEMAS = {
    name: {
        "type": "object",
        "required": list(tool.__annotations__),
        "properties": {
            k: {"type": "integer" if t is int else "string"} for k, t in tool.__annotations__.items()
        },
    }
    for name, tool in TOOLS.items()
}


def chat(prompts, stream):
    import openai

    api, messages = openai.OpenAI().chat.completions, []
    request = {"model": "big", "messages": messages}
    request["tools"] = [
        {"type": "function", "function": {"name": n, "parameters": s}} for n, s in SCHEMAS.items()
    ]
    for prompt in prompts:
        messages.append({"role": "user", "content": prompt})
        while messages[-1]["role"] != "assistant":
            if stream:
                with api.stream(**request) as events:
                    choice = events.get_final_completion().choices[0]
            else:
                choice = api.create(**request).choices[0]
            assert choice.finish_reason
            messages.append(choice.message.model_dump(exclude_none=True))
            for call in choice.message.tool_calls or ():
                result = TOOLS[call.function.name](**json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        yield choice.message.content


def responses(prompts, stream):
    import openai

    api = openai.OpenAI().responses
    request = {
        "model": "big",
        "tools": [{"type": "function", "name": n, "parameters": s} for n, s in SCHEMAS.items()],
    }
    for items in prompts:
        while items:
            if stream:
                with api.stream(input=items, **request) as events:
                    response = events.get_final_response()
            else:
                response = api.create(input=items, **request)
            request["previous_response_id"] = response.id
            items = [
                {
                    "type": "function_call_output",
                    "call_id": c.call_id,
                    "output": TOOLS[c.name](**json.loads(c.arguments)),
                }
                for c in response.output
                if c.type == "function_call"
            ]
        yield response.output_text


def anthropic(prompts, stream):
    import anthropic

    api, messages = anthropic.Anthropic().messages, []
    request = {"model": "big", "max_tokens": 99, "messages": messages}
    request["tools"] = [{"name": name, "input_schema": schema} for name, schema in SCHEMAS.items()]
    for content in prompts:
        while content:
            messages.append({"role": "user", "content": content})
            if stream:
                with api.stream(**request) as events:
                    message = events.get_final_message()
            else:
                message = api.create(**request)
            assert message.stop_reason
            messages.append({"role": "assistant", "content": message.content})
            content = [
                {"type": "tool_result", "tool_use_id": block.id, "content": TOOLS[block.name](**block.input)}
                for block in message.content
                if block.type == "tool_use"
            ]
        yield message.content[0].text


def gemini(prompts, stream):
    from google import genai

    client, contents = genai.Client(), []
    tools = [{"function_declarations": [{"name": n, "parameters": s} for n, s in SCHEMAS.items()]}]
    request = {"model": "big", "contents": contents, "config": {"tools": tools}}
    for prompt in prompts:
        parts = [{"text": prompt}]
        while parts:
            contents.append({"role": "user", "parts": parts})
            api = client.models
            chunks = (
                list(api.generate_content_stream(**request)) if stream else [api.generate_content(**request)]
            )
            assert chunks[-1].candidates[0].finish_reason == "STOP"
            said = [part for chunk in chunks for part in chunk.parts or ()]
            contents.append(genai.types.Content(role="model", parts=said))
            parts = [
                {
                    "function_response": {
                        "id": c.id,
                        "name": c.name,
                        "response": {"result": TOOLS[c.name](**c.args)},
                    }
                }
                for part in said
                if (c := part.function_call)
            ]
        yield "".join(part.text or "" for part in said)


for word in (word for word in sys.argv[1:] if word != "unkeyed"):
    name, _, streamed = word.partition("-")
    print(*globals()[name]([f"Refund ord_{name}{streamed}, and tell Kim.", "How much was it?"], streamed))
