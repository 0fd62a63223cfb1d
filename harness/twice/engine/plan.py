"""Which runs are to be made."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from twice.errors import TwiceError
from twice.records.manifest import Settings
from twice.records.model import RECORDED, SCRIPT, RunRecord, run_id, script_of
from twice.spec.case import Case
from twice.spec.catalog import find_cases, find_subjects
from twice.spec.strict import suggest
from twice.spec.subject import BESIDE, DEFAULT_PROFILE, Subject
from twice.spec.suite import SuiteFile
from twice.wire import WIRES

MAX_RUNS = 1_000_000


@dataclass(frozen=True, slots=True)
class Planned:
    subject: Subject
    suite: str
    case: Case
    rep: int
    settings: Settings
    skipped: str | None = None
    """Why the case does not apply, where an earlier run has shown that."""

    @property
    def run(self) -> str:
        return run_id(self.subject.label, self.suite, self.case.id, self.rep)

    @property
    def group(self) -> str:
        """The runs that share a seed and the model's replies."""
        name = f"[{self.case.group}]" if self.case.group else self.case.id
        return run_id(self.subject.label, self.suite, name, self.rep)

    @property
    def seed(self) -> int:
        return int.from_bytes(hashlib.sha256(f"{self.settings.seed} {self.group}".encode()).digest()[:4])

    @property
    def lock(self) -> str:
        return self.subject.lock(mcp=self.case.mcp)

    @property
    def model(self) -> str:
        return self.settings.model or SCRIPT + self.case.script

    @property
    def real_model(self) -> bool:
        return not self.model.startswith((SCRIPT, RECORDED))

    @property
    def side_by_side(self) -> bool:
        """Two of the subject's processes live at once. No clock can then skip ahead for both."""
        return self.case.approvers == 2 or BESIDE in self.subject.functions

    @property
    def not_applicable(self) -> str | None:
        return self.skipped or next(
            (self.subject.cannot[need] for need in self.case.abilities if need in self.subject.cannot), None
        )

    def played_case(self) -> Case:
        """The case with `--script` and `--prompt` in place of its own."""
        script = script_of(self.model) or self.case.script
        instructions = self.settings.instructions or self.case.instructions
        return self.case.model_copy(update={"script": script, "instructions": instructions})

    def record(self, **outcome: Any) -> RunRecord:
        return RunRecord(
            framework=self.subject.name,
            profile=self.subject.profile,
            model=self.model,
            suite=self.suite,
            case=self.case.id,
            rep=self.rep,
            seed=self.seed,
            **outcome,
        )


def _subjects_of(suite: SuiteFile, named: Sequence[Subject] | None) -> list[Subject]:
    """A framework that can do none of the cases as it comes is run in the profiles that the suite lists."""
    if not named:
        return find_subjects(suite.suite.subjects)
    chosen: list[Subject] = []
    for subject in named:
        plain = subject.profile == DEFAULT_PROFILE or subject.settings.default
        unable = plain and all(subject.cannot.keys() & set(case.abilities) for case in suite.suite.cases)
        own = find_subjects(suite.suite.subjects) if unable and suite.suite.subjects else []
        chosen += [other for other in own if other.folder == subject.folder] or [subject]
    return chosen


def plan(
    subjects: Sequence[Subject] | None,
    suites: Sequence[SuiteFile],
    cases: Sequence[str],
    reps: int | None,
    settings: Settings,
) -> list[Planned]:
    """With no subjects, each suite runs its own."""
    chosen = find_cases(suites, cases)
    script = (settings.model or "").removeprefix(SCRIPT)
    for suite, case in chosen:
        if settings.model == SCRIPT + script and script not in case.scripts:
            raise TwiceError(
                f"--script: the suite {suite} has no script '{script}'. {suggest(script, case.scripts)}"
            )
    named = {suite.name: _subjects_of(suite, subjects) for suite in suites}
    for subject in (s for own in named.values() for s in own if s.api not in WIRES):
        path = subject.folder / "framework.toml"
        raise TwiceError(f"{path}: there is no api '{subject.api}'. {suggest(subject.api, WIRES)}")
    labels = {suite: {s.label for s in own} for suite, own in named.items()}
    cells = [
        (s, suite, case)
        for s in {s.label: s for own in named.values() for s in own}.values()
        for suite, case in chosen
        if s.label in labels[suite] and s.framework.kind in case.kinds
    ]
    if not cells:
        raise TwiceError("none of these cases is for these subjects. `twice list` shows what there is.")
    times = {suite.name: reps or suite.suite.reps for suite in suites}
    if sum(times[suite] for _, suite, _ in cells) > MAX_RUNS:
        raise TwiceError(f"that is more than the limit of {MAX_RUNS:,} runs. Lower -n, or name fewer cases.")
    return [Planned(*cell, rep, settings) for cell in cells for rep in range(1, times[cell[1]] + 1)]
