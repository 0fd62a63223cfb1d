"""The temporary folder of one command's guests. One that a killed command left is removed by the next."""

import itertools
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from twice.runtime.process import GUEST_CODE, PACKAGE

_PREFIX = "twice-"
_LOCK = "guests.lock"
_LOCKED = "guests.locked"
"""Made once the lock is held, so that a folder is not taken for abandoned while it is being made."""


def _remove_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError, Timeout):
            if folder.lstat().st_uid == os.getuid() and (folder / _LOCKED).exists():
                with FileLock(folder / _LOCK, timeout=0):
                    shutil.rmtree(folder)


class Scratch:
    def __init__(self) -> None:
        _remove_abandoned()
        self._root = Path(tempfile.mkdtemp(prefix=_PREFIX))
        self._lock = FileLock(self._root / _LOCK, thread_local=False)
        self._lock.acquire()
        (self._root / _LOCKED).touch()
        self._numbers = itertools.count()

    def for_guest(self) -> Path:
        """Our code is copied, because the folder that holds it may hold the harness's other packages too."""
        folder = self._root / str(next(self._numbers))
        for name in ("home", "tmp", "code/twice"):
            (folder / name).mkdir(parents=True)
        for name in GUEST_CODE:
            copy = shutil.copytree if (PACKAGE / name).is_dir() else shutil.copy2
            copy(PACKAGE / name, folder / "code/twice" / name)
        return folder

    def remove(self) -> None:
        shutil.rmtree(self._root, ignore_errors=True)
        self._lock.release()
