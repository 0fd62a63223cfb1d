"""Runs uv with the host's index and certificate settings, and finds the subjects' interpreter."""

import configparser
import functools
import os
import re
import subprocess
import sys
import tomllib
from contextlib import suppress
from pathlib import Path

from platformdirs import site_config_path, user_config_path
from uv import find_uv_bin

from twice.errors import TwiceError
from twice.runtime import reaper

PYTHON = "3.11"
"""The version that locks are resolved for, and that subjects run on."""

# These would change what is installed, or where. Settings for how to reach an index are kept.
_IGNORED = re.compile(
    r"VIRTUAL_ENV|CONDA_PREFIX|PYTHON(PATH|HOME)|UV_(PYTHON|SYSTEM_PYTHON|CONSTRAINT|OVERRIDE|EXCLUDE.*"
    r"|RESOLUTION|PRERELEASE|FORK_STRATEGY|COMPILE_BYTECODE|LINK_MODE|REQUIRE_HASHES|NO_VERIFY_HASHES"
    r"|VENV_.*|PROJECT|WORKING_DIR.*)"
)
# A pip setting, the variable that gives it to uv, and other variables or keys that mean uv has its own.
_OWN_INDEX = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "index-url")
_FROM_PIP = (
    ("index-url", *_OWN_INDEX),
    ("extra-index-url", "UV_INDEX", "UV_EXTRA_INDEX_URL", "index", "extra-index-url", *_OWN_INDEX),
    ("trusted-host", "UV_INSECURE_HOST", "allow-insecure-host"),
    ("find-links", "UV_FIND_LINKS", "find-links"),
    ("cert", "SSL_CERT_FILE"),
    ("client-cert", "SSL_CLIENT_CERT"),
    ("proxy", "ALL_PROXY", "HTTPS_PROXY", "https_proxy"),
    ("default-timeout", "UV_HTTP_TIMEOUT"),
)
_ERROR_LINES = 12


class UvError(TwiceError):
    """uv failed. The message ends with what it said."""


def _pip_settings() -> dict[str, str]:
    files = [
        Path("/etc/pip.conf"),
        site_config_path("pip") / "pip.conf",
        Path(os.path.expanduser("~/.pip/pip.conf")),
        Path(os.path.expanduser("~/.config/pip/pip.conf")),
        user_config_path("pip", False, roaming=True) / ("pip.ini" if os.name == "nt" else "pip.conf"),
        Path(sys.prefix, "pip.conf"),
        Path(os.environ.get("PIP_CONFIG_FILE", "")),
    ]
    parser = configparser.RawConfigParser(strict=False)
    if os.environ.get("PIP_CONFIG_FILE") != os.devnull:
        try:
            parser.read(files, encoding="utf-8-sig")
        except (configparser.Error, UnicodeError) as error:
            problem = str(error).splitlines()[0]
            raise TwiceError(f"pip's settings do not parse: {problem} Put that file right.") from None
    pairs = [pair for part in ("global", "install") if part in parser for pair in parser.items(part)]
    pairs += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {name.lower().replace("_", "-"): value for name, value in pairs}


def _uv_keys(cwd: Path) -> set[str]:
    """What uv's own files set. They lose to any variable that we give it."""
    user = Path(
        os.environ.get("XDG_CONFIG_HOME") or os.environ.get("APPDATA") or os.path.expanduser("~/.config")
    )
    files = [folder / name for folder in (cwd, *cwd.parents) for name in ("uv.toml", "pyproject.toml")]
    files += [user / "uv/uv.toml", site_config_path("uv") / "uv.toml", Path("/etc/uv/uv.toml")]
    chosen = os.environ.get("UV_CONFIG_FILE")
    keys: set[str] = set()
    for file in [Path(chosen)] if chosen else [] if os.environ.get("UV_NO_CONFIG") else files:
        # uv itself says what is wrong with a file.
        with suppress(OSError, ValueError, TypeError, AttributeError):
            settings = tomllib.loads(file.read_text(encoding="utf-8-sig"))
            settings = settings.get("tool", {}).get("uv", {}) if file.name == "pyproject.toml" else settings
            keys |= {*settings, *settings.get("pip", ())}
            keys |= {"index-url" for index in settings.get("index", ()) if index.get("default")}
    return keys


def environment(cwd: Path = Path()) -> dict[str, str]:
    """uv does not read pip's settings, so they are handed over wherever uv has none of its own."""
    env = {name: value for name, value in os.environ.items() if not _IGNORED.fullmatch(name)}
    pip = _pip_settings()
    pip.setdefault("cert", env.get("REQUESTS_CA_BUNDLE", ""))
    # pip passes over a missing folder, and uv stops at one.
    links = pip.get("find-links", "").split()
    pip["find-links"] = ",".join(link for link in links if "://" in link or os.path.isdir(link))
    own = {*env, *_uv_keys(cwd.absolute())}
    if pip.get("extra-index-url"):
        # uv would look in an extra index first, and no further if the package's name is there.
        pip["extra-index-url"] = f"{pip.get('index-url', '')} {pip['extra-index-url']}"
    for setting, *names in _FROM_PIP:
        if pip.get(setting) and own.isdisjoint(names):
            env[names[0]] = " ".join(pip[setting].split())
    if "UV_INDEX" in env and own.isdisjoint(("UV_INDEX", "UV_INDEX_STRATEGY", "index-strategy")):
        env["UV_INDEX_STRATEGY"] = "unsafe-best-match"  # pip's rule: the best version of any index
    return env | {"NO_COLOR": "1", "UV_NO_PROGRESS": "1", "UV_NO_WRAP": "1", "GIT_TERMINAL_PROMPT": "0"}


def uv(*args: str | Path, cwd: Path, failure: str, stdin: str = "") -> str:
    """Return uv's output. `failure` opens the error: what could not be done, and what to try."""
    done = subprocess.run(
        [find_uv_bin(), *args],
        input=stdin,
        cwd=cwd,
        env=environment(cwd) | reaper.mark(),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        said = re.sub(r"(?<=://)[^/\s@]+@", "", done.stderr)
        lines = [line.strip() for line in said.splitlines() if line.strip()][-_ERROR_LINES:]
        raise UvError("\n  ".join([f"{failure} uv said:", *lines]))
    return done.stdout


@functools.cache
def find_python(version: str = PYTHON, *, fetch: bool = True) -> Path | None:
    """A CPython of this minor version: the running one, one on the host, or one that uv downloads."""
    if sys.implementation.name == "cpython" and version == "{}.{}".format(*sys.version_info):
        return Path(getattr(sys, "_base_executable", sys.executable)).resolve()
    find = ("python", "find", "--system", "--no-project", f"cpython@{version}")
    install = ("python", "install", "--no-bin", "--no-registry", f"cpython@{version}")
    for steps in [[find], [install, find]] if fetch else [[find]]:
        try:
            outputs = [uv(*step, cwd=Path(sys.prefix), failure="") for step in steps]
        except UvError:
            continue
        return Path(outputs[-1].strip())
    return None
