"""Small results with results inside them, and their bag."""

import os
import shutil
import zipfile

import pytest

from commands import fakes, twice, write

CREATORS = """
    [[creator]]
    name = "Family, Gïven"
    affiliation = 'A "quoted": place'
    orcid = "https://orcid.org/0000-0002-1825-0097"

    [[creator]]
    name = "An organisation"
"""


@pytest.fixture(scope="package", autouse=True)
def no_settings(tmp_path_factory):
    home = str(tmp_path_factory.mktemp("home"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", home)
        patch.delenv("ZENODO_TOKEN", raising=False)
        if os.uname().sysname == "Darwin":
            patch.setenv("HOME", home)
        yield


@pytest.fixture(scope="package")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made") / "results"
    usual = ("-s", "double-exec", "--runtime", "local", "--jobs", 1, "-c", "ok")
    twice("run", *fakes("restarts"), *usual, "-c", "after-tool-500", "-c", "silence", "--out", folder)
    twice("run", "-f", "plain", *usual, "-c", "stream-ok", "--out", folder / "more/control")
    return folder


@pytest.fixture
def results(original, tmp_path):
    """A copy to change."""
    return shutil.copytree(original, tmp_path / "results", copy_function=shutil.copy)


@pytest.fixture(scope="package")
def settings(tmp_path_factory):
    return write(tmp_path_factory.mktemp("settings") / "archive.toml", CREATORS)


@pytest.fixture(scope="package")
def bag(original):
    twice("archive", original, "--out", original.parent / "bag.zip")
    return original.parent / "bag.zip"


@pytest.fixture
def unpacked(bag, tmp_path):
    with zipfile.ZipFile(bag) as packed:
        packed.extractall(tmp_path / "unpacked")
    return tmp_path / "unpacked"
