"""A file's bytes as a plain file that DuckDB can open: unzipped, and in UTF-8."""

import codecs
import gzip
import shutil
import sys
import zlib
from pathlib import Path
from typing import BinaryIO

from twice.errors import TwiceError
from twice.progress import notice
from twice.scorecard.engine import Engine

_CHUNK = 1 << 20
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive or a workbook. Unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it",
    b"\xfd7zXZ": "compressed with xz. Unpack it",
    b"BZh9": "compressed with bzip2. Unpack it",
}
_LEGACY = ["cp1252", "cp1250", "cp1251", "gb18030", "cp932", "cp949", "big5"]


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
    encoding = _encoding(plain, name)
    if encoding == "utf-8":
        return plain
    recoded = engine.scratch()
    try:
        with (
            plain.open(encoding=encoding, newline="") as source,
            recoded.open("w", encoding="utf-8", newline="") as target,
        ):
            shutil.copyfileobj(source, target, _CHUNK)
    except UnicodeError:
        raise TwiceError(f"{name}: is not text in any one encoding. Save it as UTF-8.") from None
    return recoded


def _copy(source: BinaryIO, path: Path) -> None:
    with path.open("wb") as target:
        shutil.copyfileobj(source, target, _CHUNK)


def _encoding(path: Path, name: Path) -> str:
    start = head(path, 200)
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    for zeros, encoding in ((start[1::2], "utf-16-le"), (start[::2], "utf-16-be")):
        if zeros.count(0) > 0.8 * len(zeros):
            return encoding
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK):
                decoder.decode(chunk)
        decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        encoding = _legacy_encoding(path, name)
        notice(f"{name}: is not UTF-8, so it is read as {encoding}. If names look wrong, save it as UTF-8.")
        return encoding
    return "utf-8"


def _legacy_encoding(path: Path, name: Path) -> str:
    from charset_normalizer import from_bytes

    telling: dict[bytes, None] = {}
    with path.open("rb") as file:
        for line in file:
            if not line.isascii():
                telling[line[:_CHUNK]] = None
            if len(telling) == 200:
                break
    sample = b"".join(telling)
    # A few accents among ASCII letters are too little for a detector, and are nearly always Windows-1252.
    marked = bytes(byte >= 0x80 for byte in sample)
    if b"\0" not in sample and b"\1\1\1" not in marked and "\ufffd" not in sample.decode("cp1252", "replace"):
        return "cp1252"
    best = from_bytes(sample, cp_isolation=_LEGACY).best()
    if best is None:
        raise TwiceError(f"{name}: is not text in an encoding that can be told. Save it as UTF-8.")
    return best.encoding
