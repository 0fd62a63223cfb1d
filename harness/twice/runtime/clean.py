"""What a cache has caused to exist, in its folder and in Docker, and the removal of it."""

import functools
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from docker.errors import APIError, NotFound

from twice.runtime.cache import Cache
from twice.runtime.docker.engine import CACHE_LABEL, ENTRY_LABEL, Engine, explained, image_tag


@dataclass(frozen=True)
class Leftover:
    kind: str
    name: str
    entry: str
    """What a command that uses it has leased."""
    remove: Callable[[], None]


def leftovers(cache: Cache, engine: Engine | None) -> list[Leftover]:
    """In an order in which they can be removed."""
    found = []
    if engine:
        ours = {"label": f"{CACHE_LABEL}={cache.id}"}
        with explained("list its containers and images"):
            containers = engine.api.containers(all=True, filters=ours)
            images = engine.api.images(filters=ours)
        for container in containers:
            entry = container["Labels"][ENTRY_LABEL]
            # A user's own container of one of our images has inherited that image's labels.
            if entry.startswith("command-"):
                remove = functools.partial(engine.api.remove_container, container["Id"], force=True)
                found.append(Leftover("container", container["Id"][:12], entry, remove))
        for image in images:
            entry = image["Labels"][ENTRY_LABEL]
            # So has a user's own image that is built on one, but only ours has this tag.
            if (tag := image_tag(entry)) in (image["RepoTags"] or ()):
                found.append(Leftover("image", tag, entry, functools.partial(engine.api.remove_image, tag)))
    folders = cache.entries()
    return found + [Leftover("folder", name, name, functools.partial(cache.remove, name)) for name in folders]


def discard(cache: Cache, leftover: Leftover, *, pretend: bool = False) -> bool:
    """False if it is in use: by a running command, or by any container."""
    with explained(f"remove {leftover.name}"), suppress(NotFound):
        try:
            return cache.if_unused(leftover.entry, (lambda: None) if pretend else leftover.remove)
        except APIError as error:
            if error.status_code != 409:
                raise
            return False
    return True
