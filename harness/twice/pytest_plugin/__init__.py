"""The pytest plugin. Every start of pytest loads this file, so the rest is imported only when it is used."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from twice.api import Run

COVERAGE = "twice coverage"
"""The name of a report's property, which is how text gets from an xdist worker to the terminal."""


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "twice(*cases, **options): the faults for `twice_runs`, and options of twice.check"
    )


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    # A pytest that is itself being checked must not start a check.
    if file_path.name != "twice.toml" or "TWICE_SCRATCH" in os.environ:
        return None
    from twice.pytest_plugin.collector import CheckFile

    return CheckFile.from_parent(parent, path=file_path)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    # If the test lacks the fixture, pytest refuses this, and so the test cannot pass with no fault made.
    if (marker := metafunc.definition.get_closest_marker("twice")) and marker.args:
        ids = [str(case.get("id") if isinstance(case, dict) else case) for case in marker.args]
        metafunc.parametrize("twice_runs", marker.args, indirect=True, ids=ids)


@pytest.fixture
def twice_runs(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> "list[Run]":
    """The agent's runs under the faults that the `twice` marker names, or under all that a search finds."""
    from twice.pytest_plugin.fixture import marked_runs

    return marked_runs(request, tmp_path_factory.mktemp("twice"))


def pytest_terminal_summary(terminalreporter: "pytest.TerminalReporter") -> None:
    reports = (report for some in terminalreporter.stats.values() for report in some)
    found = (pair for report in reports for pair in getattr(report, "user_properties", ()))
    for text in dict.fromkeys(value for name, value in found if name == COVERAGE):
        terminalreporter.section(COVERAGE)
        terminalreporter.line(text)
