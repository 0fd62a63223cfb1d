"""The run's clock, when a command is more than one Python process."""

import os
import sys

from commands import write


def test_the_clock_goes_on_across_a_kill_and_across_the_children_of_a_script(check, agent, tmp_path):
    write(tmp_path / "site/sitecustomize.py", "import sys; 'nap' in sys.argv and print('theirs')")
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    command = ("sh", "-c", '"$@" || "$@"', "sh", *agent, "nap", "key")
    done = check(*command, cases=["500", "kill-after-commit"], env=env)
    assert done.runs["ok"].record.answer == "theirs\nDone", "the user's own sitecustomize still runs"
    for case in ("500", "kill-after-commit"):
        record = done.runs[case].record
        times = [event.t for event in record.journal]
        assert times == sorted(times)
        assert record.elapsed_s >= 2000
    assert done.verdicts == {"ok": "correct", "500": "gave-up", "kill-after-commit": "correct"}


def test_no_time_is_skipped_while_a_second_process_is_at_work(check, agent, tmp_path):
    write(
        tmp_path / "peer.py",
        """
        import os, sys, time, urllib.request
        urllib.request.urlopen(os.environ["SHOP"]).read()
        open(sys.argv[1], "w").close()
        while not os.path.exists(sys.argv[2]):
            os.sched_yield()
        urllib.request.urlopen(os.environ["SHOP"]).read()
        time.sleep(float(sys.argv[3]))
        urllib.request.urlopen(os.environ["SHOP"] + "/woke/" + sys.argv[1]).read()
        """,
    )
    script = '"$1" peer.py a b 500 & until [ -e a ]; do sleep 0.05; done; "$1" peer.py b a 0.5; wait; "$@"'
    record = check("sh", "-c", script, "sh", *agent, cases=["ok"]).runs["ok"].record
    woke = [
        (event.tool, event.t >= 500) for event in record.events("request", "tool") if "woke" in event.tool
    ]
    assert woke == [("GET /woke/b", False), ("GET /woke/a", True)]


def test_a_child_that_its_parent_may_time_out_skips_nothing_and_the_real_cap_is_inconclusive(check, agent):
    parent = (sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:], timeout=600)")
    done = check(*parent, *agent, "patient", cases=["after-tool-silence"], config="real_cap = 4", expect=3)
    assert done.verdicts == {"ok": "correct", "after-tool-silence": "invalid"}
    assert "4 real seconds" in done.stdout
