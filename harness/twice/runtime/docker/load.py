"""Puts a layer on top of an image with `docker load`, which copies it once where a build would four times."""

import datetime
import hashlib
import json
import shutil
import tarfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from docker.errors import DockerException

from twice.runtime.docker.engine import Engine, Image, follow

_CHUNK = 1 << 20


def _member(name: str, content: bytes | Path) -> Iterator[bytes]:
    info = tarfile.TarInfo(name)
    info.size = len(content) if isinstance(content, bytes) else content.stat().st_size
    yield info.tobuf()
    if isinstance(content, bytes):
        yield content
    else:
        with content.open("rb") as file:
            while chunk := file.read(_CHUNK):
                yield chunk
    if padding := -info.size % tarfile.BLOCKSIZE:
        yield bytes(padding)


def _load(engine: Engine, tag: str, config: bytes, layers: list[Path | None]) -> None:
    """A layer that is None is named and not sent."""
    names = [f"{number}.tar" for number in range(len(layers))]
    manifest = [{"Config": "config.json", "RepoTags": [tag], "Layers": names}]

    def archive() -> Iterator[bytes]:
        yield from _member("manifest.json", json.dumps(manifest).encode())
        yield from _member("config.json", config)
        for name, layer in zip(names, layers, strict=True):
            if layer:
                yield from _member(name, layer)
        yield bytes(2 * tarfile.BLOCKSIZE)

    follow(engine.api.load_image(archive()))


def _saved_layers(engine: Engine, image: Image, folder: Path) -> list[Path]:
    saved = folder / "saved.tar"
    with saved.open("wb") as file:
        file.writelines(engine.api.get_image(image.id))
    layers = []
    with tarfile.open(saved) as tar:
        manifest = tar.extractfile("manifest.json")
        assert manifest
        for number, name in enumerate(json.load(manifest)[0]["Layers"]):
            content = tar.extractfile(name)
            assert content
            layers.append(folder / f"saved-{number}.tar")
            with layers[-1].open("wb") as file:
                shutil.copyfileobj(content, file, _CHUNK)
    return layers


def layer_id(layer: Path) -> str:
    with layer.open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"


def add_layer(engine: Engine, parent: Image, layer: Path, tag: str, labels: Mapping[str, str]) -> None:
    below, settings = parent.details["RootFS"]["Layers"], parent.details["Config"]
    config = {
        "architecture": parent.details["Architecture"],
        "os": "linux",
        "created": datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "config": {"User": settings["User"], "Env": settings.get("Env"), "Labels": dict(labels)},
        "rootfs": {"type": "layers", "diff_ids": [*below, layer_id(layer)]},
        "history": [{"created_by": "twice"}] * (len(below) + 1),
    }
    encoded = json.dumps(config).encode()
    try:
        _load(engine, tag, encoded, [*(None for _ in below), layer])
    except DockerException:
        # The classic image store needs no copy of a layer that it has. Other stores want them all.
        _load(engine, tag, encoded, [*_saved_layers(engine, parent, layer.parent), layer])
