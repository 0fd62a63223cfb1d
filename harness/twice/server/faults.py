"""Which fault, if any, a request meets."""

from collections import Counter
from collections.abc import Sequence

from twice.spec.fault import Fault


def _has_args(fault: Fault, args: object) -> bool:
    sent = args if isinstance(args, dict) else {}
    return all(name in sent and sent[name] == value for name, value in fault.args.items())


class Faults:
    def __init__(self, faults: Sequence[Fault]) -> None:
        self._faults = faults
        self._fired: Counter[int] = Counter()

    def meet(
        self, on: str, *, after_tool: bool = False, tool: str | None = None, args: object = None
    ) -> tuple[int, Fault] | None:
        """The first fault that matches and is not used up, with its place in the case."""
        for index, fault in enumerate(self._faults):
            matches = fault.on == on and fault.tool in (None, tool) and (fault.when == "always" or after_tool)
            if (
                matches
                and _has_args(fault, args)
                and (fault.times is None or self._fired[index] < fault.times)
            ):
                self._fired[index] += 1
                return index, fault
        return None
