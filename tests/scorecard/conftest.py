import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from twice.cli import build

HEADER = "timestamp,execution_id,action,status,duration_ms,error_category"


@pytest.fixture(scope="session")
def generator():
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "tools/sample_telemetry.py")))


@pytest.fixture(scope="session")
def run():
    """Run the command. Its errors are raised, as `TwiceError`."""
    app = build(["scorecard"])

    def run(*arguments):
        result = CliRunner().invoke(app, ["scorecard", *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return run


@pytest.fixture(scope="session")
def card(run):
    return lambda *arguments: json.loads(run(*arguments, "--format", "json").stdout)


@pytest.fixture
def save(tmp_path):
    def save(content, name="events.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def events(save):
    """A CSV file of the given rows."""

    def events(*rows, more="", name="events.csv"):
        return save("\n".join([HEADER + more, *rows]) + "\n", name)

    return events


@pytest.fixture(scope="session")
def sample(generator, tmp_path_factory):
    path = tmp_path_factory.mktemp("telemetry") / "sample.csv"
    generator.write(path, generator.sample())
    return path


@pytest.fixture(scope="session")
def sample_card(card, sample):
    return card(sample)
