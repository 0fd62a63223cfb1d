"""Fixtures for all tests. A test that needs Docker or Chromium skips without them, except in CI."""

import functools
import itertools
import os
import shutil
import signal

import pytest

from twice.server.standalone import Standalone
from twice.spec.case import Case

pytest.register_assert_rewrite("commands")

# A background job ignores SIGINT, and one under nohup SIGHUP. The commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


@functools.cache
def has_docker():
    from twice.runtime.docker.engine import Engine, NoDockerError, base_names

    try:
        return any(map(Engine().image, base_names()))
    except NoDockerError:
        return False


NEEDS = {
    "docker": (has_docker, "needs Docker and a base image (tools/base_image.py makes one)"),
    "browser": (lambda: shutil.which("chromium"), "needs chromium on the PATH"),
}


def pytest_runtest_setup(item):
    for marker, (is_there, why) in NEEDS.items():
        if item.get_closest_marker(marker) and not is_there():
            (pytest.fail if os.environ.get("CI") else pytest.skip)(why)


@pytest.fixture(scope="session", params=["local", pytest.param("docker", marks=pytest.mark.docker)])
def runtime(request):
    return request.param


@pytest.fixture(scope="session")
def server():
    with Standalone() as standalone:
        yield standalone


_numbers = itertools.count()


@pytest.fixture
def open_case(server):
    """Opens a case, given as its TOML keys, on the real clock. The run has `url` and `journal`."""
    return lambda **keys: server.open(str(next(_numbers)), Case.model_validate({"id": "case", **keys}))
