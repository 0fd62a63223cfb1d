"""The connection to a Docker engine, its failures in our words, and the base image."""

import functools
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import docker
from docker.errors import APIError, DockerException, NotFound, StreamParseError
from requests import RequestException
from urllib3.exceptions import HTTPError

from twice.errors import InconclusiveError, TwiceError
from twice.progress import notice
from twice.runtime import reaper

DEFAULT_BASE = "python:3.11-slim"
HOMEMADE_BASE = "twice-base:3.11"
"""What `tools/base_image.py` makes."""

CACHE_LABEL = "twice.cache"
"""On every image and container of ours: the id of the cache that it was made for."""
ENTRY_LABEL = "twice.entry"
"""The cache entry that a command leases while it uses the image or container."""

_ANSWER_SECONDS = 5
_REGISTRY_SECONDS = 20
_WORK_SECONDS = 1800
# The docker package reads streams beneath requests, so their failures come out unwrapped.
_FAILURES = (DockerException, RequestException, HTTPError, StreamParseError)


class NoDockerError(TwiceError):
    """There is no engine, or no base image."""

    def __init__(self, problem: str, remedy: str) -> None:
        super().__init__(f"{problem}. {remedy}, or use --runtime local.")
        self.problem, self.remedy = problem, remedy


@dataclass(frozen=True)
class Image:
    id: str
    labels: dict[str, str]
    details: dict[str, Any]
    """As `docker inspect` gives them."""

    @property
    def pinned(self) -> str:
        """A name that always means this image: its digest in a registry if it has one, and else its id."""
        return str(next(iter(self.details.get("RepoDigests") or ()), self.id))


def _said(error: Exception) -> str:
    return " ".join(str(error.explanation or error if isinstance(error, APIError) else error).split()).rstrip(
        "."
    )


def follow(events: Iterable[dict[str, Any]]) -> None:
    """Read a pull, build or load to its end. It fails in an event, and the docker package raises nothing."""
    for event in events:
        if said := (event.get("errorDetail") or event).get("message") or event.get("error"):
            raise DockerException(said[-300:])


@contextmanager
def explained(doing: str) -> Iterator[None]:
    try:
        yield
    except _FAILURES as error:
        raise InconclusiveError(
            f"Docker could not {doing}: {_said(error)}. Check the engine, or use --runtime local."
        ) from None


@functools.cache
def _warn(warning: str) -> None:
    """An engine that cannot enforce a limit says so only in a warning. It is told once."""
    notice(f"warning: Docker said: {' '.join(warning.split())}")


def image_tag(entry: str) -> str:
    return entry.replace("image-", "twice-env:")


def base_names() -> list[str]:
    """The images that can be the base, best first."""
    chosen = os.environ.get("TWICE_BASE_IMAGE")
    return [chosen] if chosen else [DEFAULT_BASE, HOMEMADE_BASE]


class Engine:
    def __init__(self) -> None:
        try:
            self.api: Any = docker.from_env(timeout=_ANSWER_SECONDS, max_pool_size=64).api
            about = self.api.version()
        except (DockerException, OSError) as error:
            if "ssh://" in str(error):
                remedy = "Forward its socket with ssh -L and set DOCKER_HOST to that"
                raise NoDockerError(
                    "The Docker engine is at an ssh:// address, which twice cannot use", remedy
                ) from None
            if "Permission denied" in str(error):
                raise NoDockerError("This user may not use Docker", "Join the group 'docker'") from None
            raise NoDockerError("No Docker engine answers", "Start one") from None
        if about.get("Os") != "linux":
            raise NoDockerError("Docker does not run Linux containers", "Switch it to them")
        self.version = str(about["Version"])
        self.api.timeout = _WORK_SECONDS
        # Our builds pull nothing, yet would be sent every login, and fail on a broken credential helper.
        self.api._set_auth_headers = lambda headers: None  # type: ignore[attr-defined]

    def image(self, name: str) -> Image | None:
        with explained(f"look for the image {name}"):
            try:
                details = self.api.inspect_image(name)
            except NotFound:
                return None
        return Image(details["Id"], (details.get("Config") or {}).get("Labels") or {}, details)

    def create(self, image: str, labels: Mapping[str, str], **settings: Any) -> str:
        """Returns the id of a container that is removed even if this process is killed."""
        name = f"twice-{uuid.uuid4().hex[:12]}"
        reaper.watch("engine", "docker")
        reaper.watch("creation", name)
        try:
            created = self.api.create_container(
                image, name=name, labels={**labels, **reaper.mark()}, use_config_proxy=False, **settings
            )
        except _FAILURES:
            reaper.forget("creation", name)
            raise
        reaper.forget("creation", name)
        for warning in created.get("Warnings") or ():
            _warn(warning)
        return str(created["Id"])

    def base(self) -> Image:
        """The base image, pulled if none is there."""
        names = base_names()
        try:
            return next(filter(None, map(self.image, names)), None) or self._pull(names[0])
        except _FAILURES as error:
            problem = f"The base image {names[0]} is not there and cannot be pulled ({_said(error)})"
            raise NoDockerError(problem, "Make one with tools/base_image.py, set TWICE_BASE_IMAGE") from None

    def _pull(self, name: str) -> Image:
        # A pull can take minutes to find that it has no way to the registry, so a short question goes first.
        self.api.timeout = _REGISTRY_SECONDS
        try:
            # Some engines do not know the question.
            with suppress(NotFound):
                self.api.inspect_distribution(name)
        finally:
            self.api.timeout = _WORK_SECONDS
        notice(f"Pulling {name}, once")
        follow(self.api.pull(name, stream=True, decode=True))
        if not (image := self.image(name)):
            raise DockerException("the pull ended without it")
        return image
