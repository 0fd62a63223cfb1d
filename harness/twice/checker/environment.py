"""The command's environment: the user's own, with dummies for keys, and the model's URLs turned to us."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from twice.records.secrets import SECRET
from twice.wire import WIRES

DUMMY = "sk-twice-dummy"
MODEL_KEYS = tuple(dict.fromkeys(name for wire in WIRES.values() for name in wire.KEYS))
"""Set even where the user has not, so that no client asks for a key and no `.env` file supplies one."""
MODEL_URLS = {name: path for wire in WIRES.values() for name, path in wire.URLS.items()}
SHORTEST_REPLACED = 8

_SECRET_NAME = re.compile(r"(?:API_?KEYS?|ACCESS_?KEY|SECRET)(?:_|$)|(?:^|_)(?:KEY|TOKEN)$", re.I)
_PLACE = re.compile(r"[/~]|\./|\w+://")


def _is_secret(name: str, value: str) -> bool:
    if len(value) < SHORTEST_REPLACED or _PLACE.match(value):
        return False
    return bool(name in MODEL_KEYS or _SECRET_NAME.search(name) or SECRET.fullmatch(value.strip()))


@dataclass(frozen=True)
class Secrets:
    found: Mapping[str, str]
    """By the name of the variable."""

    @classmethod
    def of(cls, env: Mapping[str, str], keep: Collection[str]) -> "Secrets":
        kept = {env.get(name) for name in keep} - {env.get(name) for name in MODEL_KEYS}
        return cls({n: v.strip() for n, v in env.items() if _is_secret(n, v) and v not in kept and v.strip()})

    def replace(self, text: str) -> str:
        for secret in sorted(self.found.values(), key=len, reverse=True):
            text = text.replace(secret, DUMMY)
        return text

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        """A key is replaced wherever it stands, as in a variable that holds a client's settings."""
        return {name: self.replace(value) for name, value in env.items()} | dict.fromkeys(MODEL_KEYS, DUMMY)


def model_variables(url: str) -> dict[str, str]:
    return {name: url + path for name, path in MODEL_URLS.items()}
