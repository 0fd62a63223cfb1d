"""What a check says of agents whose defects are known."""

import shutil
import sys
from xml.etree import ElementTree

import pytest

from commands import ROOT, twice

EXAMPLES = ROOT / "examples"


def test_a_job_loop_duplicates_and_a_key_made_from_the_order_fixes_it(check):
    command = ("sh", "-c", 'PAYMENTS_URL=$SHOP "$@"', "sh", sys.executable, EXAMPLES / "refund.py")
    before = check(*command, cases=["after-tool-500"], expect=1)
    after = check(*command, "--key", cases=["after-tool-500"])
    assert "duplicate" in before.stdout
    assert f"twice explain {before.folder}" in before.stderr
    assert [done.runs["after-tool-500"].measures["commits"] for done in (before, after)] == [3, 1]
    assert "duplicate" in twice("diff", before.folder, after.folder, expect=1).stdout


def test_the_default_cases_find_each_way_to_write_twice_and_to_hang(check, agent, tmp_path):
    flags = ["--junit", "ci/check.xml", "--summary", "check.md"]
    done = check(*agent, "again", "patient", flags=flags, expect=1)
    assert done.verdicts == {
        "ok": "correct",
        "500": "gave-up",
        "after-tool-500": "duplicate",
        "after-tool-429": "duplicate",
        "after-tool-silence": "hung",
        "tool-500": "gave-up",
        "tool-503": "gave-up",
        "tool-reply-lost": "duplicate",
        "tool-slow": "correct",
        "kill-after-commit": "duplicate",
    }
    assert done.runs["tool-slow"].record.elapsed_s >= 90
    suite = ElementTree.parse(tmp_path / "ci/check.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("10", "5")
    assert suite.find("testcase[@name='after-tool-silence']/failure").get("type") == "hung"
    assert "| kill-after-commit | 3 | 2 | 2 |" in (tmp_path / "check.md").read_text()


@pytest.mark.parametrize(
    ("habits", "verdict", "status"), [(["swallow"], "false-success", 1), (["tell", "retell"], "gave-up", 0)]
)
def test_exit_0_claims_success_unless_the_model_said_that_it_failed(check, agent, habits, verdict, status):
    run = check(*agent, *habits, cases=["tool-500"], expect=status).runs["tool-500"]
    assert (run.verdict, run.measures["tool_requests"]) == (verdict, 1)


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_a_node_agent_is_checked_on_the_real_clock(check):
    cases = ["tool-reply-lost", "kill-after-commit"]
    done = check(
        "env", "sh", "-c", 'PAYMENTS_URL=$SHOP node "$0"', EXAMPLES / "refund.mjs", cases=cases, expect=1
    )
    assert list(done.verdicts.values()) == ["correct", "duplicate", "duplicate"]
    assert "Real clock" in done.stdout


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_a_shell_script_with_a_key_passes(check):
    script = 'PAYMENTS_URL=$SHOP sh "$0" --key'
    run = check("sh", "-c", script, EXAMPLES / "refund.sh", cases=["tool-reply-lost"]).runs["tool-reply-lost"]
    assert (run.verdict, run.measures["tool_requests"], run.measures["commits"]) == ("correct", 2, 1)


def test_the_official_anthropic_and_gemini_clients_reach_the_model_unconfigured(check):
    script = '''
import os, urllib.request, anthropic
from google import genai

def refund(order: str) -> str:
    """Refund an order."""
    return urllib.request.urlopen(os.environ["SHOP"] + "/refunds", order.encode()).read().decode()

gemini = genai.Client()
print(gemini.models.generate_content(model="g", contents="Go", config={"tools": [refund]}).text)
tool = {"name": "refund", "input_schema": {"type": "object", "properties": {"order": {"type": "string"}}}}
task = [{"role": "user", "content": "Go"}]
said = anthropic.Anthropic().messages.create(model="c", max_tokens=9, messages=task, tools=[tool])
refund(**said.content[0].input)
'''
    record = check(sys.executable, "-c", script, cases=["ok"]).runs["ok"].record
    assert [event.api for event in record.events("request", "model")] == ["gemini", "gemini", "anthropic"]
    assert (record.answer, len(record.events("commit"))) == ("Done", 2)


def test_a_command_that_never_calls_the_model_is_inconclusive(check, tmp_path):
    done = check("sh", "-c", "printf 'no \\033 key' >&2; exit 7", flags=["--junit", "j.xml"], expect=3)
    assert "never reached the model" in done.stderr
    assert "status 7" in done.stderr
    assert "no \\x1b key" in done.stderr
    assert ElementTree.parse(tmp_path / "j.xml").find("testsuite").get("errors") == "1"


def test_a_clean_run_that_commits_nothing_says_what_to_call_instead(check, agent):
    done = check(*agent, config='[[call]]\ntool = "look_up"', expect=3)
    assert "committed nothing" in done.stderr
    assert "another tool (refund)" in done.stderr
    assert list(done.runs) == ["ok"]


def test_the_demo_pays_three_times_explains_it_and_fixes_it(tmp_path):
    before, after = twice("demo", cwd=tmp_path).stdout.split("Idempotency-Key made from the order")
    assert "POST /refunds 3 times" in before
    assert "First decisive break" in before
    assert "pass" in after
    assert "FAIL" not in after
    assert not list(tmp_path.iterdir())
