"""The commands in the docs work. An `sh` block is run; a `console` block, which cannot be, is parsed."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from commands import ROOT
from twice.cli import build, command_names

PAGES = [ROOT / "README.md", ROOT / "REPORT.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, kind):
    return re.findall(rf"^```{kind}\n(.*?)^```$", page.read_text(), re.M | re.S)


def pages_with(kind):
    return [pytest.param(page, id=str(page.relative_to(ROOT))) for page in PAGES if blocks(page, kind)]


@pytest.mark.parametrize("page", pages_with("sh"))
def test_a_pages_commands_run_in_order(page, tmp_path):
    for name in ("results", "examples"):
        shutil.copytree(ROOT / name, tmp_path / name)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    # With no engine `auto` is local, so no image is built for an example.
    env = os.environ | {"PATH": path, "DOCKER_HOST": f"unix://{tmp_path}/no-engine"}
    script = "\n".join(blocks(page, "sh"))
    done = subprocess.run(["bash", "-exc", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]


@pytest.mark.parametrize("page", pages_with("console"))
def test_a_pages_other_commands_name_flags_sessions_and_scripts_that_exist(page):
    commands = typer.main.get_command(build(command_names())).commands
    sessions = re.findall(r"^def (\w+)\(session", (ROOT / "noxfile.py").read_text(), re.M)
    sessions += [f"bench-{folder.name}" for folder in (ROOT / "frameworks").iterdir()]
    lines = re.findall(r"^\$ (.*)", "".join(blocks(page, "console")).replace("\\\n", " "), re.M)
    assert lines
    for part in (part for line in lines for part in re.split(r" (?:&&|\|\||[|>]) ", line)):
        words = [word for word in shlex.split(part, comments=True) if not re.match(r"[A-Z_]+=", word)]
        if words[:1] == ["twice"]:
            commands[words[1]].make_context(words[1], words[2:])
        elif words[:2] == ["nox", "-s"]:
            assert words[2].replace("-", "_") in [name.replace("-", "_") for name in sessions]
        elif words[:1] == ["python"] and words[1].startswith("tools/"):
            assert (ROOT / words[1]).exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_pages_links_lead_to_files(page):
    targets = set(re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []
