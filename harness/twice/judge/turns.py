"""The model's turns in a journal: what each request shows the model, and what its reply asks for."""

from dataclasses import dataclass
from functools import cached_property

from twice.judge.bodies import Heard, heard, said
from twice.records.model import Event, RunRecord


@dataclass(frozen=True)
class ModelTurn:
    request: Event
    reply: Event | None

    @cached_property
    def heard(self) -> Heard:
        return heard(self.request)

    @cached_property
    def calls(self) -> list[str]:
        """The tool of each call in the reply."""
        return [call.name for call in said(self.reply).calls] if self.reply else []

    def result(self, tool: str | None, opening: "ModelTurn") -> str | None:
        """The last thing that the request says of a call, if it says anything.

        Where there is no tool role, the framework's own error is added to the task, and names the tool.
        """
        task = opening.heard.last
        if self.heard.results:
            return self.heard.results[-1].removeprefix(task).strip()
        if self.request.after_tool or (tool and self.heard.last.count(tool) > task.count(tool)):
            return self.heard.last.removeprefix(task).strip()
        return None


def model_turns(record: RunRecord) -> list[ModelTurn]:
    replies = {reply.request: reply for reply in record.events("reply")}
    return [ModelTurn(request, replies.get(request.seq)) for request in record.events("request", "model")]


def last_told(record: RunRecord) -> str | None:
    """The last thing that the model was told of a tool call, in the framework's words."""
    turns, calls = model_turns(record), record.events("request", "tool")
    later = [turn for turn in reversed(turns) if calls and turn.request.seq > calls[0].seq]
    told = (turn.result(calls[0].tool, turns[0]) for turn in later)
    return next((text for text in told if text is not None), None)
