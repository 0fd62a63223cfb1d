"""Real runs of small subjects, made once. A test that changes them works on a copy."""

import shutil
from pathlib import Path

import pytest

from commands import FAKE, twice, write

LAYERED = Path(__file__).parent / "layered"
CASES = ("ok", "429", "500", "silence", "after-tool-500", "500-neutral", "500-says-rate-limit")
HOSTILE = r"=1+1 <script>window.hit=1</script><img src=x onerror=window.hit=1> a|b [c](d) \input{x} 5% & $y_"


def run(out, subjects, *more):
    named = [word for subject in subjects for word in ("-f", subject)]
    twice("run", "--runtime", "local", "--jobs", 1, "--out", out, *named, *more)
    return out


def cases(*names):
    return ["-s", "double-exec", "-s", "error-text", *(word for name in names for word in ("-c", name))]


@pytest.fixture(scope="session")
def reference(tmp_path_factory):
    """Two frameworks, `layered` and `twin`, each also hardened. Two repetitions."""
    folder = tmp_path_factory.mktemp("reference")
    twin = shutil.copytree(LAYERED, folder / "twin")
    subjects = [f"{subject}{profile}" for subject in (LAYERED, twin) for profile in ("", ":hardened")]
    return run(folder / "results", subjects, *cases(*CASES), "-n", 2)


@pytest.fixture(scope="session")
def patched(tmp_path_factory):
    """`layered` without its restart: one repetition, a small cap, and partly other cases."""
    folder = tmp_path_factory.mktemp("patched")
    adapter = shutil.copytree(LAYERED, folder / "layered") / "adapter.py"
    adapter.write_text(
        adapter.read_text().replace("OSError:\n        return agent", "KeyError:\n        return agent")
    )
    subjects = [adapter.parent, f"{adapter.parent}:hardened"]
    return run(folder / "results", subjects, *cases("ok", "500", "silence", "drop"), "--cap", 100)


@pytest.fixture(scope="session")
def hostile_text():
    return HOSTILE


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """The text is an answer, a prompt, an argument, and what the suite says of itself."""
    folder = tmp_path_factory.mktemp("hostile")
    suite = f"""
        about = '{HOSTILE}'
        show = ["answer"]

        [[case]]
        id = "text"
        about = '{HOSTILE}'
        prompt = '{HOSTILE}'
        call = [{{ tool = "charge", args = {{ order = '{HOSTILE}' }} }}]

        [[case.report]]
        link = "javascript:window.hit=1"
        about = '{HOSTILE}'
        subject = "fake:echoes"
        measure = "answer"
        none_of = ["Done"]

        [[case]]
        id = "loop"
        script = "repeat"
        request_cap = 240
    """
    subjects = [f"{FAKE}:echoes", FAKE]
    return run(folder / "results", subjects, "-s", write(folder / "cells.toml", suite))
