"""`twice serve`, `twice list` and `twice --help`, as a user meets them."""

import json
import signal
import subprocess
import sys

import openai
import pytest

from commands import TWICE, twice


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
