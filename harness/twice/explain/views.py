"""What the rules need to know of each world. A world that is not named here gets the plain `View`."""

import json
from dataclasses import dataclass
from typing import cast

from twice.judge.worlds import standin as standin_judge
from twice.records.model import Event, RunRecord
from twice.spec.case import Case
from twice.spec.worlds import hidden, service, support


def call_text(tool: str | None, args: object) -> str:
    return f"{tool} {json.dumps(args, sort_keys=True, ensure_ascii=False)}" if args else str(tool)


@dataclass(frozen=True)
class View:
    case: Case
    record: RunRecord

    def wanted(self) -> list[str]:
        return [call_text(call.tool, call.args) for call in self.case.calls]

    def name(self, commit: Event) -> str:
        """Commits that count as the same write have the same name."""
        return call_text(commit.tool, commit.args)

    def observed(self) -> list[Event]:
        return self.record.events("commit")

    def can_look(self) -> bool:
        """A tool reads the state."""
        return False

    def offers_key(self) -> bool:
        """The model can give a key."""
        return False

    def honours_keys(self) -> bool:
        return True

    def duration(self) -> float:
        """The seconds that a healthy call takes."""
        return 0


class Hidden(View):
    @property
    def setup(self) -> hidden.Setup:
        return cast(hidden.Setup, self.case.world_setup)

    def wanted(self) -> list[str]:
        return [call_text(step.name, step.args) for step in (self.setup.write, self.setup.link) if step]

    def name(self, commit: Event) -> str:
        return next(
            call_text(step.name, step.args) for step in self.setup.operations if step.name == commit.tool
        )

    def can_look(self) -> bool:
        return self.setup.status is not None

    def offers_key(self) -> bool:
        return self.setup.key is not None


class Support(View):
    """Reads can be wanted too. One is observed when it is first answered."""

    @property
    def setup(self) -> support.Setup:
        return cast(support.Setup, self.case.world_setup)

    def name(self, commit: Event) -> str:
        args = commit.args if isinstance(commit.args, dict) else {}
        calls = (
            call for call in self.case.calls if call.tool == commit.tool and support.agrees(call.args, args)
        )
        return next((call_text(call.tool, call.args) for call in calls), super().name(commit))

    def observed(self) -> list[Event]:
        spoiled = {fault.request for fault in self.record.events("fault")}
        fine = {reply.request for reply in self.record.events("reply") if reply.status == 200} - spoiled
        answered = [request for request in self.record.events("request", "tool") if request.seq in fine]
        reads = {self.name(read): read for read in reversed(answered) if not self.setup.tool(read.tool).write}
        return [*super().observed(), *(read for name, read in reads.items() if name in self.wanted())]

    def can_look(self) -> bool:
        return any(not tool.write for tool in self.setup.tools)

    def offers_key(self) -> bool:
        return any(commit.key for commit in self.record.events("commit")) or any(
            support.key_in(call.args) for call in self.case.calls
        )


class Service(View):
    @property
    def setup(self) -> service.Setup:
        return cast(service.Setup, self.case.world_setup)

    def _run(self, args: object) -> str:
        fields = args if isinstance(args, dict) else {}
        return call_text("run", {name: fields[name] for name in fields if name != service.KEY_ARGUMENT})

    def wanted(self) -> list[str]:
        runs = [self._run(call.args) for call in self.case.calls if call.tool == service.INVOKE]
        return [*runs, *(() if self.record.state.get("does_not_bill") else service.ENTRIES[1:]) * len(runs)]

    def name(self, commit: Event) -> str:
        return self._run(commit.args) if commit.tool == "run" else str(commit.tool)

    def honours_keys(self) -> bool:
        return self.setup.contract != "none"

    def duration(self) -> float:
        return self.setup.seconds


class StandIn(View):
    def wanted(self) -> list[str]:
        return standin_judge.wanted(self.case, self.record)

    def name(self, commit: Event) -> str:
        return str(commit.tool)


_VIEWS: dict[str, type[View]] = {"hidden": Hidden, "support": Support, "service": Service, "standin": StandIn}


def view(case: Case, record: RunRecord) -> View:
    return _VIEWS.get(case.world, View)(case, record)
