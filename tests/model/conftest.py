import httpx
import pytest

from check.conftest import check  # noqa: F401


class Chat:
    """A conversation with the scripted model of a check, over Chat Completions."""

    def __init__(self, run, tools, prompt, **more):
        self.url, self.tools, self.more = f"{run.url}/v1/chat/completions", tools, more
        self.messages = [{"role": "user", "content": prompt}]

    def send(self):
        offered = [
            {"type": "function", "function": {"name": n, "parameters": s}} for n, s in self.tools.items()
        ]
        return CLIENT.post(
            self.url, json={"model": "m", "messages": self.messages, "tools": offered} | self.more
        )

    def ask(self):
        """Returns the functions that are called, or else the text."""
        self.messages.append(said := self.send().json()["choices"][0]["message"])
        return [call["function"] for call in said.get("tool_calls", ())] or said["content"]

    def tell(self, result="ok"):
        for call in self.messages[-1]["tool_calls"]:
            self.messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        return self.ask()

    def play(self, result="ok"):
        """The tools called in each turn, and then the answer."""
        turns, said = [], self.ask()
        while isinstance(said, list) and len(turns) < 9:
            turns.append("+".join(call["name"] for call in said))
            said = self.tell(result)
        return [*turns, said]


CLIENT = httpx.Client()


@pytest.fixture
def chat():
    return lambda run, tools=(), prompt="Refund order A.", **more: Chat(run, dict(tools), prompt, **more)


@pytest.fixture
def standin(open_case):
    """A run of a check's world. With `broken`, a fault has fired, so that results are read for failures."""

    def make(calls=(), broken=False, **setup):
        faults = [{"do": "error", "times": 1}] * broken
        run = open_case(world="standin", setup=setup, call=list(calls), fault=faults)
        if broken:
            Chat(run, {}, "Hello.").send()
        return run

    return make
