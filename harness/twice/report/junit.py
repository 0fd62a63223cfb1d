"""The runs of a check as JUnit XML, which CI systems show as tests."""

from collections import Counter
from xml.etree import ElementTree

from twice.judge.gate import outcome
from twice.report.layouts import SuiteView
from twice.report.layouts.check import what_happened
from twice.report.text import plain

_ELEMENTS = {"fail": "failure", "inconclusive": "error", "skipped": "skipped"}


def _text(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return "\n".join(map(plain, text.splitlines())).replace("\ufffe", "").replace("\uffff", "")


def junit(view: SuiteView) -> bytes:
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=f"twice {view.name}")
    counts: Counter[str] = Counter()
    for run in view.runs:
        record, found = run.record, outcome(view.suite, run)
        counts[found.result] += 1
        names = {"classname": f"twice.{view.name}", "name": record.case, "time": f"{record.wall_s or 0:.3f}"}
        case = ElementTree.SubElement(suite, "testcase", names)
        if element := _ELEMENTS.get(found.result):
            told = ElementTree.SubElement(case, element, message=_text(found.why), type=run.verdict)
            told.text = _text(f"{run.case.about} {what_happened(run)}" if record.ending else found.why)
        for stream, printed in (("system-out", record.answer), ("system-err", record.output)):
            if printed:
                ElementTree.SubElement(case, stream).text = _text(printed)
    totals = {"failures": counts["fail"], "errors": counts["inconclusive"], "skipped": counts["skipped"]}
    for name, count in {"tests": counts.total(), **totals}.items():
        suite.set(name, str(count))
    suite.set("time", f"{sum(run.record.wall_s or 0 for run in view.runs):.3f}")
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    return document + b"\n"
