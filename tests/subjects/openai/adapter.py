"""One request through the official client."""

import asyncio

import openai


def run(task):
    settings = {"base_url": task.base_url, "api_key": task.api_key, "max_retries": 0}
    request = {"model": task.model, "messages": [{"role": "user", "content": task.prompt}]}
    if task.profile == "async":
        return asyncio.run(openai.AsyncOpenAI(**settings).chat.completions.create(**request)).object
    return openai.OpenAI(**settings).chat.completions.create(**request).object
