"""Taking secrets, home folders and the host's name out of a record before it is written."""

import hashlib
import os
import re
import socket
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from twice.records.model import RunRecord

SECRET_NAME = re.compile(r"api.?key|access.?key|token|secret|passw|credential|authorization|cookie", re.I)
SECRET = re.compile(
    r"(?<![\w-])(?:sk-[\w-]{20,}|[sr]k_live_\w{16,}|AIza[\w-]{35}|gh[pousr]_\w{30,}|github_pat_\w{30,}"
    r"|hf_\w{30,}|AKIA[0-9A-Z]{16}|xox[abpr]-[\w-]{20,}|eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]+)"
    r"|(?<=Bearer )[\w.~+/-]{20,}|(?<=[?&]key=)[\w-]{16,}|(?<=://)[\w.%-]+:[^\s/@\"\\\[]+(?=@)"
)
# A path starts after something that is no part of a word or an address, or after an escape in JSON.
_PATH_START = r"(?:(?<![\w.-])|(?<=\\[nt]))"
HOME = re.compile(
    rf"{_PATH_START}(?:(?:/var|/mnt/\w)?/(?:home|Users)/[\w.-]+|/root(?=/))|[A-Z]:\\+Users\\+[\w.-]+"
)
_RUN_HOME = re.compile(rf"{_PATH_START}(?:/[\w.-]+)*/tmp/run[a-z0-9_]{{8}}(?![\w-])")

# Shorter ones are ordinary words, and replacing those would garble the record.
SHORTEST_SECRET = 12
SHORTEST_HOST = 5
_SHORT_ANCHORS = (
    "sk-",
    "k_live_",
    "AIza",
    "gh",
    "github_pat_",
    "hf_",
    "AKIA",
    "xox",
    "eyJ",
    "Bearer ",
    "key=",
    "@",
)


def _mask(secret: str) -> str:
    # Different secrets stay different, so that counts of distinct keys do not change.
    return f"[redacted-{hashlib.sha256(secret.encode()).hexdigest()[:6]}]"


def without_run_home(text: str) -> str:
    """A guest gives each run a new home, and a subject that names it would never say the same thing twice."""
    return _RUN_HOME.sub("~", text) if "/tmp/run" in text else text


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {change(key): _each_text(item, change) for key, item in value.items()}
    return [_each_text(item, change) for item in value] if isinstance(value, list) else value


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        named = [value for name, value in os.environ.items() if SECRET_NAME.search(name)]
        long = [value for value in named if len(value) >= SHORTEST_SECRET and not value.startswith("/")]
        self._secrets = sorted({*long, *filter(None, secrets)}, key=len, reverse=True)
        home = str(Path.home())
        self._home = re.compile(rf"{_PATH_START}{re.escape(home)}(?![\w.-])") if len(home) > 1 else None
        host = socket.gethostname()
        self._host = host if len(host) >= SHORTEST_HOST and host != "localhost" else None

    def _without_secrets(self, text: str) -> str:
        text = text.encode(errors="replace").decode()
        for secret in self._secrets:
            if secret in text:
                text = text.replace(secret, _mask(secret))
        if any(anchor in text for anchor in _SHORT_ANCHORS):
            text = SECRET.sub(lambda found: _mask(found[0]), text)
        return text

    def _without_homes(self, text: str) -> str:
        text = self._without_secrets(text)
        if "/" not in text and "\\" not in text:
            return text
        text = without_run_home(text)
        return HOME.sub("~", self._home.sub("~", text) if self._home else text)

    def leak(self, text: str, *, route: bool = False) -> str | None:
        """What this text should have lost before it was written. A route may look like a home folder."""
        text = text.encode(errors="replace").decode()
        if (self._without_secrets if route else self._without_homes)(text) == text:
            return None
        return "a home path" if self._without_secrets(text) == text else "a secret"

    def text(self, text: str) -> str:
        text = self._without_homes(text)
        if self._host and self._host in text:
            text = re.sub(rf"(?<![\w-]){re.escape(self._host)}(?![\w-])", "[host]", text)
        return text

    def record(self, record: RunRecord, wanted: Sequence[object] = ()) -> RunRecord:
        """Fields that a verdict compares keep the host's name, which may be an ordinary word.

        Arguments that are `wanted` stay whole: the manifest holds them, and they must still equal those.
        """
        data = record.model_dump(mode="json", exclude_defaults=True)
        for key in data.keys() & {"error", "traceback", "output", "spoiled", "real_waits"}:
            data[key] = _each_text(data[key], self.text)
        for key in data.keys() & {"answer", "state"}:
            data[key] = _each_text(data[key], self._without_homes)
        data["journal"] = [self.event(event, wanted) for event in data.get("journal", ())]
        return RunRecord.model_validate(data)

    def event(self, event: dict[str, Any], wanted: Sequence[object] = ()) -> dict[str, Any]:
        for name in event.get("headers", ()):
            if SECRET_NAME.search(name) and not name.startswith("x-ratelimit"):
                event["headers"][name] = "[redacted]"
        for key in event.keys() & {"headers", "body"}:
            event[key] = _each_text(event[key], self.text)
        for key in event.keys() & {"key", "detail", *([] if event.get("args") in wanted else ["args"])}:
            event[key] = _each_text(event[key], self._without_homes)
        if "path" in event:
            # A route such as /Users/7 is no home folder.
            event["path"] = self._without_secrets(event["path"])
        return event
