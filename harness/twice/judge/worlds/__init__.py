"""How each world is judged. The module named for a world has a function `standing(case, record)`."""

from importlib import import_module

from twice.judge.standing import Standing
from twice.records.model import RunRecord
from twice.spec.case import Case


def standing(case: Case, record: RunRecord) -> Standing:
    found: Standing = import_module(f"{__name__}.{case.world}").standing(case, record)
    return found
