"""`twice serve`, `twice list` and `twice --help`, as a user meets them."""

import json
import os
import signal
import subprocess
import sys

import openai
import pytest

from commands import FAKE, TWICE, twice


def test_serve_prints_an_address_that_fails_as_its_case_says_and_then_each_event():
    command = [*TWICE, "serve", "-s", "double-exec", "-c", "500"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            url = next(line for line in server.stdout if "http://" in line).split()[2]
            client = openai.OpenAI(base_url=url, api_key="my-own-key", max_retries=0)
            with pytest.raises(openai.InternalServerError):
                client.chat.completions.create(model="m", messages=[{"role": "user", "content": "hi"}])
            lines = [server.stdout.readline() for _ in range(3)]
        finally:
            server.send_signal(signal.SIGINT)
    assert [json.loads(line)["kind"] for line in lines] == ["request", "fault", "reply"]
    assert "my-own-key" not in "".join(lines) and server.returncode == 0


def test_list_shows_the_pins_the_suites_and_a_suites_cases():
    listed = twice("list").stdout
    assert "crewai 1.15.28" in listed and "double-exec *" in listed
    assert "after-tool-stream-drop" in twice("list", "-s", "double-exec").stdout


def test_help_imports_no_heavy_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "twice", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "typer" in imported and "reproduce" in done.stdout
    assert not imported & {"pydantic", "aiohttp", "docker", "pandas", "rich", "httpx", "duckdb", "asyncio"}


def test_help_shows_arguments_as_a_user_types_them():
    merge, explain = (" ".join(twice(name, "-h").stdout.split()) for name in ("merge", "explain"))
    assert merge.startswith("Usage: twice merge [OPTIONS] DIR... Join")
    assert "DIR... Folders of results. Options: --out DIR Where the joined results go. Required." in merge
    assert explain.startswith("Usage: twice explain [OPTIONS] DIR [RUN] Find")
    assert "<" not in merge + explain


def test_naming_the_adapter_and_not_its_folder_says_so():
    assert "Give -f the folder" in twice("run", "-f", FAKE / "adapter.py", expect=2).stderr


def test_a_terminal_that_cannot_show_a_users_text_still_gets_the_table(tmp_path):
    (tmp_path / "mine.toml").write_text('[[case]]\nid = "one"\nabout = "Café"', encoding="utf-8")
    shown = twice("list", "-s", tmp_path / "mine.toml", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "Caf\\xe9" in shown.stdout
