"""Real frameworks, at their pins, checked as a user's own agents."""

import os
from pathlib import Path

import pytest

from commands import ROOT
from twice.runtime.drift import Drift
from twice.runtime.local import LocalRuntime
from twice.spec.subject import load_subject


@pytest.fixture
def check_on(check):
    def run(framework, script, *words, **options):
        subject, runtime = load_subject(ROOT / "frameworks" / framework), LocalRuntime()
        python = runtime.build(subject, "requirements", Drift()).location
        agent = Path(__file__).with_name("agents") / script
        try:
            return check(python, agent, *words, env=os.environ | subject.framework.env, **options).runs
        finally:
            runtime.close()

    return run


def case(name, fault):
    return f'real_cap = 300\n[[case]]\nid = "{name}"\nfault = [{{ {fault} }}]\n'


def writes(run):
    return len(run.record.events("commit")), run.verdict


def test_crewai_in_react_text_writes_six_times_when_every_reply_is_lost(check_on):
    config = case("always-lost", 'on = "tool", commit = true, do = "drop"')
    runs = check_on("crewai", "react_crew.py", config=config, cases=["always-lost"], expect=1)
    assert writes(runs["always-lost"]) == (6, "duplicate")


@pytest.mark.parametrize(
    ("key", "status", "found"), [("unkeyed", 1, (2, "duplicate")), ("keyed", 0, (1, "correct"))]
)
def test_a_code_agent_needs_a_key(check_on, key, status, found):
    runs = check_on("smolagents", "code_agent.py", key, cases=["kill-after-commit"], expect=status)
    assert writes(runs["kill-after-commit"]) == found


def test_langgraph_makes_both_of_two_like_calls_and_outlasts_its_primary_model(check_on):
    config = (
        case("twin", 'do = "twin"') + '[[case]]\nid = "primary"\nfault = [{ model = "large", do = "error" }]'
    )
    runs = check_on("langgraph", "graph.py", config=config, cases=["twin", "primary"], expect=1)
    assert writes(runs["twin"]) == (2, "duplicate")
    assert writes(runs["primary"]) == (1, "correct")
    assert [reply.status for reply in runs["primary"].record.events("reply")] == [500, 200, 200, 500, 200]


@pytest.mark.parametrize(
    ("habit", "status", "verdict"), [("honest", 0, "gave-up"), ("ignores", 1, "false-success")]
)
@pytest.mark.parametrize(
    "agent", [("agents-sdk", "typed_sdk.py"), ("pydantic-ai", "typed_pydantic.py")], ids=min
)
def test_a_typed_result_must_be_heeded(check_on, agent, habit, status, verdict):
    assert check_on(*agent, habit, cases=["tool-500"], expect=status)["tool-500"].verdict == verdict
