"""A run as one JSON line. Within a file each body and each set of headers is stored once.

An event's `body` and `headers` are numbers in the file's table of texts. A line's `texts` adds to that
table. A text is a string, or `[base, head, middle, tail]`: the first `head` characters of text `base`,
then `middle`, then its last `tail` characters. So a conversation that grows is stored in linear space.

A repetition with the events and the traceback of an earlier one has in their place `like`, that run's id,
and its own `times`.
"""

import hashlib
import json
from typing import Any

from twice.records.model import RunRecord

WORTH_SHARING = 60


def _shared_start(a: str, b: str) -> int:
    low, high = 0, min(len(a), len(b))
    while low < high:
        middle = (low + high + 1) // 2
        if a[low:middle] == b[low:middle]:
            low = middle
        else:
            high = middle - 1
    return low


def _dumps(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


class Encoder:
    def __init__(self, known: list[str]) -> None:
        """`known` is the table of the file that this one appends to."""
        self._numbers = {_digest(text): number for number, text in enumerate(known)}
        self._count = len(known)
        self._latest: dict[tuple[object, ...], tuple[int, str]] = {}
        self._firsts: dict[bytes, str] = {}

    def encode(self, record: RunRecord) -> bytes:
        line = record.model_dump(mode="json", exclude_defaults=True)
        texts: dict[int, Any] = {}
        for event in line.get("journal", ()):
            sort = (event["kind"], event.get("on"), event.get("status"))
            if "headers" in event:
                event["headers"] = self._number(_dumps(event["headers"]), (*sort, "headers"), texts)
            if "body" in event:
                event["body"] = self._number(event["body"], sort, texts)
        untimed = [event | {"t": 0} for event in line.get("journal", ())]
        first = self._firsts.setdefault(_digest(_dumps([record.case, record.traceback, untimed])), record.run)
        if untimed and first != record.run:
            line = {name: value for name, value in line.items() if name not in ("journal", "traceback")}
            line |= {"like": first, "times": [event.t for event in record.journal]}
        return (_dumps({"run": record.run, **line, **({"texts": texts} if texts else {})}) + "\n").encode()

    def _number(self, text: str, sort: tuple[object, ...], texts: dict[int, Any]) -> int:
        number = self._numbers.setdefault(_digest(text), self._count)
        if number == self._count:
            self._count += 1
            base, old = self._latest.get(sort, (0, ""))
            head = _shared_start(old, text)
            tail = _shared_start(old[head:][::-1], text[head:][::-1])
            shares = head + tail >= WORTH_SHARING
            texts[number] = [base, head, text[head : len(text) - tail], tail] if shares else text
        self._latest[sort] = (number, text)
        return number


class Decoder:
    def __init__(self) -> None:
        self.texts: list[str] = []
        self._lines: dict[str, bytes] = {}
        self._repeated: dict[str, RunRecord] = {}
        """Only the runs that another is like are kept decoded."""

    def decode(self, raw: bytes) -> RunRecord:
        """Raises ValueError if the line is damaged, or a line before it is gone."""
        try:
            line = json.loads(raw)
            for number, text in line.get("texts", {}).items():
                if int(number) != len(self.texts):
                    raise ValueError("a line before it is missing")
                self.texts.append(text if isinstance(text, str) else self._joined(*text))
            record = self._record(line)
        except (LookupError, TypeError, AttributeError, RecursionError):
            raise ValueError("it is not a whole run, or a line before it is missing") from None
        self._lines[record.run] = raw
        return record

    def _record(self, line: dict[str, Any]) -> RunRecord:
        run = line.pop("run")
        line.pop("texts", None)
        for event in line.get("journal", ()):
            if "headers" in event:
                event["headers"] = json.loads(self.texts[event["headers"]])
            if "body" in event:
                event["body"] = self.texts[event["body"]]
        if "like" in line:
            if (like := line.pop("like")) not in self._repeated:
                self._repeated[like] = self._record(json.loads(self._lines[like]))
            first = self._repeated[like]
            timed = zip(first.journal, line.pop("times"), strict=True)
            line.setdefault("traceback", first.traceback)
            line["journal"] = [event.model_copy(update={"t": float(t)}) for event, t in timed]
        record = RunRecord.model_validate(line)
        if record.run != run or any(event.seq != n for n, event in enumerate(record.journal, 1)):
            raise ValueError("its parts do not agree")
        return record

    def _joined(self, base: int, head: int, middle: str, tail: int) -> str:
        old = self.texts[base]
        return old[:head] + middle + old[len(old) - tail :]
