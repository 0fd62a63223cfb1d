"""The places in a Markdown page that hold a generated table."""

import re
from collections.abc import Callable

from twice.errors import TwiceError

_OPEN = re.compile(r"<!--\s*table:\s*(?P<name>.*?)(?:\s+in\s+(?P<folder>\S+))?\s*-->")
_CLOSE = re.compile(r"<!--\s*/table\s*-->")
_FENCE = re.compile(r"`{3,}|~{3,}")

Render = Callable[[str, str], str]
"""From a table's name and its sub-folder of the results (empty for the top) to Markdown."""


def fill(page: str, render: Render) -> tuple[str, list[str]]:
    """The page with its blocks filled, and each problem with its line. Such a block stays as it was."""
    newline = "\r\n" if "\r\n" in page else "\n"
    lines = page.split("\n")
    out: list[str] = []
    problems = []
    fence, number = "", 0
    while number < len(lines):
        line = lines[number].strip("\ufeff \t\r")
        out.append(lines[number])
        number += 1
        if fence:
            fence = "" if line.startswith(fence) and not line.strip(fence[0]) else fence
        elif found := _FENCE.match(line):
            fence = "" if "`" in line[found.end() :] else found[0]
        elif block := _OPEN.fullmatch(line):
            try:
                end = _end(lines, number)
                table = render(block["name"], (block["folder"] or "").strip("/"))
            except TwiceError as error:
                problems.append(f"line {number}: {error}")
                continue
            out += f"\n{table}\n\n".replace("\n", newline).split("\n")[:-1]
            number = end
    return "\n".join(out), problems


def _end(lines: list[str], start: int) -> int:
    for number in range(start, len(lines)):
        if _CLOSE.fullmatch(lines[number].strip()):
            return number
        if _OPEN.fullmatch(lines[number].strip()):
            break
    raise TwiceError("the block has no end. Add a line <!-- /table --> after it.")
