"""The figures that others have published for the bundled frameworks."""

import csv

from twice.spec.bundled import FRAMEWORKS
from twice.spec.files import read_text, read_toml, validate
from twice.spec.strict import Strict


class Figure(Strict):
    framework: str
    version: str
    case: str
    measure: str
    value: str


class Published(Strict):
    credit: str
    cap_s: float
    figures: tuple[Figure, ...]


def load_published() -> Published:
    rows = list(csv.DictReader(read_text(FRAMEWORKS / "published.csv").splitlines()))
    source = FRAMEWORKS / "published.toml"
    return validate(Published, read_toml(source) | {"figures": rows}, source)
