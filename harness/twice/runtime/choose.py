"""Picks the runtime."""

from twice.errors import TwiceError
from twice.progress import notice
from twice.runtime.base import Runtime
from twice.runtime.local import LocalRuntime


def choose_runtime(name: str) -> Runtime:
    """`auto` is docker when an engine and a base image are there, and else local."""
    if name == "local":
        return LocalRuntime()
    if name not in ("auto", "docker"):
        raise TwiceError(f"There is no runtime '{name}'. Use auto, docker or local.")

    # The docker package is slow to import.
    from twice.runtime.docker.engine import NoDockerError
    from twice.runtime.docker.runtime import DockerRuntime

    try:
        return DockerRuntime()
    except NoDockerError as error:
        if name == "docker":
            raise
        notice(f"{error.problem}, so this uses the local runtime.")
        return LocalRuntime()
