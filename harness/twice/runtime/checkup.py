"""Looks at what the runtimes need of this machine. It changes nothing, and uses no network."""

import os
import platform
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from twice import __version__
from twice.errors import TwiceError
from twice.runtime.cache import Cache
from twice.runtime.docker.engine import Engine, NoDockerError, base_names
from twice.runtime.local import NOT_ON_WINDOWS
from twice.runtime.uv import PYTHON, environment, find_python, uv

ENOUGH_GB = 10


@dataclass(frozen=True)
class Diagnosis:
    state: Literal["ok", "missing", "broken"]
    """Runs still work without what is missing. They do not while something is broken."""
    topic: str
    detail: str


def checkup() -> list[Diagnosis]:
    about = f"{__version__} on Python {platform.python_version()}, {platform.system()} {platform.machine()}"
    return [Diagnosis("ok", "twice", about), _fork(), *_installer(), _git(), *_cache(), *_docker()]


def _fork() -> Diagnosis:
    if os.name == "nt":
        return Diagnosis("missing", "fork", NOT_ON_WINDOWS)
    return Diagnosis("ok", "fork", f"{os.cpu_count()} cores")


def _installer() -> Iterator[Diagnosis]:
    try:
        version = uv("--version", cwd=Path.cwd(), failure="It does not run.").split()[1]
    except (TwiceError, OSError) as error:
        yield Diagnosis("broken", "uv", str(error))
        return
    yield Diagnosis("ok", "uv", version)
    env = environment()
    # Only the host: the rest of the URL may hold a password.
    host = urlsplit(env.get("UV_DEFAULT_INDEX") or env.get("UV_INDEX_URL") or "").hostname
    yield Diagnosis("ok", "index", host or "uv's own setting, or PyPI")
    if (bundle := env.get("SSL_CERT_FILE")) and not os.path.isfile(bundle):
        yield Diagnosis(
            "broken", "CA bundle", f"{bundle} is not a file. Correct SSL_CERT_FILE or pip's cert."
        )
    if python := find_python(fetch=False):
        yield Diagnosis("ok", f"Python {PYTHON}", str(python))
    else:
        yield Diagnosis("missing", f"Python {PYTHON}", "The first build asks uv to fetch it.")


def _git() -> Diagnosis:
    if path := shutil.which("git"):
        return Diagnosis("ok", "git", path)
    return Diagnosis("missing", "git", "Only --with git+URL needs it.")


def _cache() -> Iterator[Diagnosis]:
    cache = Cache()
    nearest = next(path for path in (cache.root, *cache.root.parents) if os.path.exists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        yield Diagnosis(
            "broken", "cache", f"{cache.root} cannot be written. Set TWICE_CACHE to another folder."
        )
        return
    venvs = sum(entry.startswith("venv-") for entry in cache.entries())
    yield Diagnosis("ok", "cache", f"{cache.root} (environments: {venvs})")
    free = shutil.disk_usage(nearest).free / 1e9
    if free >= ENOUGH_GB:
        yield Diagnosis("ok", "disk", f"{free:.0f} GB free")
    else:
        yield Diagnosis(
            "missing", "disk", f"{free:.1f} GB free. All the frameworks need about {ENOUGH_GB} GB."
        )


def _docker() -> Iterator[Diagnosis]:
    try:
        engine = Engine()
    except NoDockerError as error:
        yield Diagnosis("missing", "Docker", f"{error.problem}. {error.remedy} to run in containers.")
        yield Diagnosis("ok", "auto", "local")
        return
    yield Diagnosis("ok", "Docker", engine.version)
    if base := next(filter(engine.image, base_names()), None):
        yield Diagnosis("ok", "base image", base)
        yield Diagnosis("ok", "auto", "docker")
    else:
        remedy = "The first run pulls it. With no registry, use tools/base_image.py."
        yield Diagnosis("missing", "base image", f"{base_names()[0]}. {remedy}")
        yield Diagnosis("ok", "auto", "docker if that pull works, else local")
