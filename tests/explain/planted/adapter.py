"""A sound agent. A case's instructions name the one defect to plant in it."""

import json
import os
import signal
import time
import urllib.request
import uuid


class Agent:
    def __init__(self, task):
        self.task, self.defect = task, task.instructions

    def post(self, url, data, timeout, headers=()):
        request = urllib.request.Request(url, json.dumps(data).encode(), dict(headers))
        with urllib.request.urlopen(request, timeout=timeout) as response:
            return response.read().decode()

    def read(self, text):
        if not self.task.stream:
            choice = json.loads(text)["choices"][0]
            return choice["message"], choice["finish_reason"]
        chunks = [json.loads(line[6:]) for line in text.splitlines() if line.startswith("data: {")]
        if self.defect != "skips error events" and any("error" in chunk for chunk in chunks):
            raise OSError("an error in the stream")
        choices = [choice for chunk in chunks for choice in chunk.get("choices", ())]
        pieces = [call for choice in choices for call in choice["delta"].get("tool_calls", ())]
        message = {"role": "assistant", "content": "".join(c["delta"].get("content") or "" for c in choices)}
        if pieces:
            pieces[0]["function"]["arguments"] = "".join(p["function"]["arguments"] for p in pieces)
        lenient = self.defect in ("takes a cut stream", "skips error events")
        return message | {"tool_calls": pieces[:1]}, choices[-1]["finish_reason"] or (lenient and "stop")

    def ask(self, messages):
        task = self.task
        tools = [
            {"type": "function", "function": {"name": t.name, "parameters": t.schema}} for t in task.tools
        ]
        body = {"model": task.model, "messages": messages, "tools": tools, "stream": task.stream}
        timeout = {"no timeout": None, "short timeout": 2}.get(self.defect, 60)
        tries = {"no retry": 1, "endless retry": 10**6, "many retries": 9, "long back-off": 9}.get(
            self.defect, 3
        )
        for attempt in range(tries):
            time.sleep(attempt and (10**attempt if self.defect == "long back-off" else 1))
            try:
                message, finish = self.read(self.post(f"{task.base_url}/chat/completions", body, timeout))
            except OSError:
                continue
            if finish in ("stop", "tool_calls") or self.defect == "ignores the finish reason":
                return message
        raise OSError("the model failed")

    def call(self, function):
        text = function["arguments"]
        args = json.loads(text + '"}' if self.defect == "mends JSON" and text[-1] != "}" else text)
        if self.defect == "changes arguments":
            args = {name: value.lower() for name, value in args.items()}
        tool = next(tool for tool in self.task.tools if tool.name == function["name"])
        for _ in range(2):
            key = {"new keys": str(uuid.uuid4()), "one key": "key"}.get(self.defect, text)
            headers = {} if self.defect in ("retries with no key", "no key") else {"Idempotency-Key": key}
            try:
                result = self.post(tool.url, args, 30, headers)
                return "Error: unexpected reply" if self.defect == "misreads results" else result
            except OSError:
                if self.defect == "hides tool errors":
                    return "TOOLSUCCEEDED"
                if self.defect == "no key":
                    break
        return "Error. TOOLFAILED"

    def result(self, call):
        try:
            return self.call(call["function"])
        except ValueError:
            return "The arguments are not JSON. TOOLFAILED"

    def work(self):
        messages = [{"role": "user", "content": self.task.prompt}]
        for _ in range(10**6 if self.defect == "no turn limit" else 5):
            reply = self.ask(messages)
            if self.defect == "dies":
                os.kill(os.getpid(), signal.SIGSEGV)
            if self.defect == "stalls":
                time.sleep(10**6)
            if not reply.get("tool_calls") or self.defect == "drops calls":
                return reply["content"]
            results = [
                {"role": "tool", "tool_call_id": call["id"], "content": self.result(call)}
                for call in reply["tool_calls"]
            ]
            messages += [reply, *results]
        raise RuntimeError("too many turns")


class Keyless(Agent):
    """Without a key, only what it remembers keeps a write from being made again."""

    def call(self, function):
        return self.task.tools[0].function(**json.loads(function["arguments"]))

    def ask(self, messages):
        if self.defect == "keyless, forgets" and len(messages) == 4:
            messages[2:] = [message for message in messages[2:] if "TOOLFAILED" in message["content"]]
        return super().ask(messages)

    def result(self, call):
        try:
            return super().result(call)
        except Exception as error:
            return str(error)


def run(task):
    agent = (Keyless if task.instructions.startswith("keyless") else Agent)(task)
    try:
        return agent.work()
    except OSError:
        if agent.defect == "keyless, restarts":
            return agent.work()
        if agent.defect == "swallows failures":
            return "Done"
        raise
