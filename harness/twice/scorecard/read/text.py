"""A file's bytes as a plain file that DuckDB can open: unzipped, and in UTF-8."""

import gzip
import shutil
import sys
import zlib
from pathlib import Path
from typing import BinaryIO

from twice.errors import TwiceError
from twice.scorecard.engine import Engine
from twice.spec.files import decoded

_CHUNK = 1 << 20
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive or a workbook. Unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it",
    b"\xfd7zXZ": "compressed with xz. Unpack it",
    b"BZh9": "compressed with bzip2. Unpack it",
}
_CODE_PAGES = ["cp1252", "cp1250", "cp1251", "gb18030", "cp932", "cp949", "big5"]


def head(path: Path, size: int = 8) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def unpacked(engine: Engine, path: Path) -> Path:
    """The file under a name of ours: DuckDB would take its own for a pattern, or for a URL."""
    plain = engine.scratch()
    if str(path) == "-":
        _copy(sys.stdin.buffer, plain)
    elif path.is_file() and path.resolve().is_file():
        plain.symlink_to(path.resolve())
    else:
        with path.open("rb") as pipe:
            _copy(pipe, plain)
    if head(plain).startswith(b"\x1f\x8b"):
        packed, plain = plain, engine.scratch()
        try:
            with gzip.open(packed) as source, plain.open("wb") as target:
                shutil.copyfileobj(source, target, _CHUNK)
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise TwiceError(f"{path}: its gzip data is damaged or cut short. Export it again.") from None
    for magic, what in _OTHER_FORMATS.items():
        if head(plain).startswith(magic):
            raise TwiceError(f"{path}: is {what}.")
    return plain


def in_utf8(engine: Engine, plain: Path, name: Path) -> Path:
    with plain.open("rb") as file, decoded(file, name, _CODE_PAGES) as source:
        if source.encoding == "utf-8":
            while source.read(_CHUNK):
                pass  # Bytes that are not UTF-8 are refused here, and not half way through a query.
            return plain
        recoded = engine.scratch()
        with recoded.open("w", encoding="utf-8", newline="") as target:
            shutil.copyfileobj(source, target, _CHUNK)
    return recoded


def _copy(source: BinaryIO, path: Path) -> None:
    with path.open("wb") as target:
        shutil.copyfileobj(source, target, _CHUNK)
