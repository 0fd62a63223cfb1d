"""Reading and judging a folder of results, with what the user should know about it."""

from pathlib import Path

from twice.judge.verdict import Judged, judge_all
from twice.progress import notice
from twice.records.read import Results, read_results
from twice.report.show import caveats
from twice.report.text import plain


def open_results(folder: Path) -> tuple[Results, list[Judged]]:
    results = read_results(folder)
    for caveat in caveats(results):
        notice(plain(caveat))
    return results, judge_all(results)
