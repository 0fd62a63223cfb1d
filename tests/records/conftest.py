import shutil

import pytest

from commands import fakes, twice


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    out = tmp_path_factory.mktemp("made")
    cases = ["-s", "double-exec", "-c", "ok", "-c", "500", "-c", "after-tool-500"]
    twice("run", *fakes("default", "restarts"), *cases, "--runtime", "local", "--out", out)
    return out


@pytest.fixture
def results(made, tmp_path):
    """Six runs, in a folder that the test may damage."""
    return shutil.copytree(made, tmp_path / "results")
