"""An image like a user's, on the base image: for the tests of `twice check --image`, and for its speed."""

import json
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from twice.runtime.docker.engine import Engine, follow


@contextmanager
def built_image(files: Sequence[Path], command: Sequence[str]) -> Iterator[str]:
    """The files are in its working folder, and its user is not root."""
    engine, name = Engine(), f"twice-user-{uuid.uuid4().hex[:8]}"
    with tempfile.TemporaryDirectory() as folder:
        for file in files:
            shutil.copy(file, folder)
        steps = f"COPY . /app/\nWORKDIR /app\nUSER 1234\nCMD {json.dumps(list(command))}\n"
        Path(folder, "Dockerfile").write_text(f"FROM {engine.base().id}\n{steps}")
        follow(engine.api.build(folder, tag=name, network_mode="none", rm=True, forcerm=True, decode=True))
    try:
        yield name
    finally:
        engine.api.remove_image(name, force=True)
