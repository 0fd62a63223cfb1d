"""Secrets, home folders and the host's name never reach the disk."""

import os
import socket
from pathlib import Path

import pytest

from commands import fakes, rows, twice, write
from twice.records.redact import Redactor

LEAKS = """
import json, urllib.request

def run(task):
    headers = {"Authorization": "Basic c2hvcnQ=", "X-Note": task.prompt}
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": task.prompt}]}).encode()
    urllib.request.urlopen(urllib.request.Request(f"{task.base_url}/chat/completions", body, headers))
    raise RuntimeError(task.prompt)
"""


def test_what_a_subject_sends_and_raises_is_redacted_as_it_is_written(tmp_path):
    secret = "plain-looking-value"
    write(tmp_path / "leaks/adapter.py", LEAKS.replace("task.prompt", repr(f"{secret} {Path.home()}/x.py")))
    flags = ["-s", "double-exec", "-c", "ok", "--runtime", "local", "--out", tmp_path / "out"]
    twice("run", "-f", tmp_path / "leaks", *flags, env=os.environ | {"MY_TOKEN": secret}, expect=3)
    stored = "".join(path.read_text() for path in (tmp_path / "out").rglob("*.json*"))
    assert stored.count("] ~/x.py") == 3
    assert secret not in stored and "c2hvcnQ=" not in stored and f"{Path.home()}/" not in stored


@pytest.mark.parametrize(
    "secret",
    ["sk-" + "a1" * 16, "AIza" + "b" * 35, "ghp_" + "c" * 36, "sk_live_" + "d" * 24],
    ids=lambda s: s[:4],
)
def test_a_key_is_known_by_its_shape_and_different_keys_stay_different(secret):
    one, other = (Redactor().text(f"key {key}.") for key in (secret, secret[:-1] + "z"))
    assert one.startswith("key [redacted-") and one != other


def test_passwords_in_addresses_other_homes_and_the_hosts_name_go(monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "lab-seven")
    text = Redactor().text(r"http://me:pw@db/x /home/me/a.py C:\Users\me\a.py on lab-seven")
    assert text.endswith(r"]@db/x ~/a.py ~\a.py on [host]") and "pw" not in text


def test_ordinary_text_is_left_alone():
    text = "task-list for risk-assessment-of-everything-here, see /v1/home/page and a@b.example"
    assert Redactor().text(text) == text
    assert Redactor().event({"path": "/Users/7"}) == {"path": "/Users/7"}


@pytest.mark.parametrize("before", ["file://", "line one\\n", "cwd=", "/var"])
def test_a_home_is_found_wherever_a_path_can_start(before):
    assert "/me" not in Redactor().text(f"{before}/home/me/a.py")


def test_a_wanted_write_that_looks_private_is_still_the_wanted_one(tmp_path):
    call = "[[case]]\nid = 'c'\n[[case.call]]\ntool = 'charge'\nargs = { order = '/home/me/order' }"
    twice(
        "run",
        *fakes("default"),
        "-s",
        write(tmp_path / "s.toml", call),
        "--runtime",
        "local",
        "--out",
        tmp_path / "o",
    )
    assert [row["verdict"] for row in rows(tmp_path / "o")] == ["correct"]


def test_a_runs_own_home_reads_the_same_in_every_run(tmp_path, runtime):
    write(tmp_path / "s/adapter.py", "import os\ndef run(task): return f'in {os.getcwd()}/notes'")
    flags = ["-s", "double-exec", "-c", "ok", "-n", 2, "--runtime", runtime, "--out", tmp_path / "o"]
    twice("run", "-f", tmp_path / "s", *flags, expect=3)
    assert [row["answer"] for row in rows(tmp_path / "o")] == ["in ~/notes"] * 2


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("/v1/send?key=ZZkey16x&order=A", "ZZkey16x"),
        ("conn=user%2Fq7Zx%21&order=A", "q7Zx"),
        ("cb=https%3A%2F%2Fu%3AZZnest14x%40example.com%2Fhook&order=A", "ZZnest14x"),
    ],
)
def test_a_secret_goes_from_a_query_and_from_a_form_that_encodes_it(text, secret):
    masked = Redactor(env={"DB_PASS": "q7Zx!"}).compared(text)
    assert secret not in masked
    assert masked.endswith("&order=A")
