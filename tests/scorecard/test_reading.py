"""Files as people save them give the clean file's result, or an error that names the line."""

import gzip
import json
import re

import pytest

from twice.errors import TwiceError

CLEAN = """\
timestamp,execution_id,action,status,duration_ms,error_category,environment,internal
2026-08-13T23:30:00Z,a,créer,success,1234.5,,production,false
2026-08-14T00:30:00Z,b,créer,failed,2000,not_connected,production,false
2026-08-14T01:30:00Z,c,créer,success,70,,production,true
"""
TIMES = re.findall(r"2026\S+?Z", CLEAN)
LINES = "".join(
    json.dumps(dict(zip(CLEAN.split()[0].split(","), row.split(","), strict=True))) + "\n"
    for row in CLEAN.split()[1:]
)
EUROPEAN = CLEAN.replace(",", ";").replace("1234.5", "1.234,5").replace("2000", "2.000")


def timed(*times):
    text = CLEAN
    for old, new in zip(TIMES, times, strict=True):
        text = text.replace(old, f'"{new}"')
    return text


SAME = {
    "semicolons and decimal commas": EUROPEAN,
    "thousands and units": CLEAN.replace("1234.5", '"1,234.5 ms"').replace("2000", "2s"),
    "pipes and spaces": CLEAN.replace(",", " | "),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("é", "e\u0301", 1),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 1).replace("false\n", "false\r", 1),
    "letter case": re.sub(r"[a-z_]{6,}|false", lambda found: found[0].upper(), CLEAN),
    "titles and empty rows": "Tool calls, August\n\n" + CLEAN.replace("false\n", "false\n\n,,,,,,,\n  \n"),
    "a title with a quote": 'Calls, "August\n\n' + CLEAN,
    "joined exports": CLEAN.replace("false\n", "false\n" + CLEAN.split()[0] + "\n", 1),
    "other names": CLEAN.replace(
        "timestamp,execution_id,action,status,duration_ms", "Time,callId,Tool,Outcome,Latency (ms)"
    ),
    "seconds": CLEAN.replace("_ms", "_s").replace("1234.5", "1.2345").replace("2000", "2"),
    "offsets": timed("2026-08-14T05:00:00+05:30", "2026-08-13 20:30:00 -0400", "2026-08-14 03:30 GMT+2"),
    "zone names": timed(
        "2026-08-14 01:30 CEST", "2026-08-14 09:30:00 Asia/Tokyo", "Fri, 14 Aug 2026 01:30:00 GMT"
    ),
    "epochs": timed(1786663800, 1786667400000, 1786671000000000000),
    "day first": timed("13.08.2026 23:30", "14.08.2026 00:30", "14/08/26 01:30"),
    "month first": timed("8/13/2026 11:30 PM", "8/14/2026 12:30 AM", "Aug 14, 2026 1:30:00 AM"),
    "gzip with no suffix": gzip.compress(CLEAN.encode()),
    "json lines": LINES,
    "json lines with loose keys": "// exported\n"
    + LINES.replace('"status"', '"Status"', 1).replace("}\n", "},\n"),
    "json list": json.dumps([json.loads(line) for line in LINES.splitlines()], indent=2),
    "json reply": json.dumps({"next": None, "results": [json.loads(line) for line in LINES.splitlines()]}),
}
REFUSED = {
    "unknown status": (CLEAN.replace("failed", "meh"), r"line 3: the status 'meh' is not known.*--status"),
    "below a title": ("Calls\n\n" + CLEAN.replace("failed", "meh"), "line 5: the status 'meh'"),
    "after a line break": (
        CLEAN.replace(",a,", ',"a\nz",').replace("failed", ""),
        "line 4: the status is empty",
    ),
    "in json lines": ("\n" + LINES.replace("failed", "meh"), "line 3: the status 'meh'"),
    "ambiguous date": (timed(*TIMES[:2], "01/02/2026 10:00"), r"line 4: .*'01/02/2026 10:00' is ambiguous"),
    "ambiguous zone": (timed("2026-08-13 23:30:00 IST", *TIMES[1:]), "line 2: the timestamp"),
    "no day": (timed("Aug 2026", *TIMES[1:]), "line 2: the timestamp"),
    "no such day": (timed("2026-02-30T10:00:00Z", *TIMES[1:]), "line 2: the timestamp"),
    "rounded epoch": (timed("1.78666E+12", *TIMES[1:]), "line 2: the timestamp"),
    "no time": (timed(TIMES[0], "", TIMES[2]), "line 3: the timestamp is empty"),
    "ambiguous comma": (CLEAN.replace("1234.5", '"1,234"'), "line 2: .*ambiguous.*--decimal"),
    "ambiguous point": (EUROPEAN.replace("1.234,5", "5"), "line 3: .*ambiguous.*--decimal"),
    "negative duration": (CLEAN.replace("2000", "-1"), "line 3: the duration '-1'"),
    "endless duration": (CLEAN.replace("2000", "inf"), "line 3: the duration 'inf'"),
    "rounded id": (CLEAN.replace(",b,", ",1.23457E+17,"), "line 3: .* was rounded"),
    "a person for a status": (CLEAN.replace("failed", "a@example.com"), r"line 3: the status \(not shown\)"),
    "unclear flag": (CLEAN.replace("true", "maybe"), "line 4: the value of internal"),
    "cut row": (CLEAN[:-12], "line 4: has 7 values where the header has 8"),
    "open quote": (CLEAN.replace(",b,", ',"b,'), "line 3: has a quote"),
    "cut json": (LINES[:-12], "line 3: is not valid JSON"),
    "cut list": ("[\n" + LINES, "never closed"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-9], "cut short"),
    "cut parquet": (b"PAR1 and no more", "damaged"),
    "workbook": (b"PK\x03\x04", "save the sheet as CSV"),
    "empty": ("", "is empty"),
    "only a header": (CLEAN.split()[0], "holds no tool events"),
    "missing column": (CLEAN.replace("execution_id", "ref"), r"no column for execution_id.*'ref'.*--map"),
    "column twice": (CLEAN.replace("environment", "Status"), "two columns are named"),
}


@pytest.fixture(scope="module")
def clean(card, tmp_path_factory):
    path = tmp_path_factory.mktemp("clean") / "events.csv"
    path.write_bytes(CLEAN.encode())
    scored = card(path)
    assert (scored["executions"], scored["days"], scored["success_p50_s"]) == (2, 2, 1.2345)
    return scored


@pytest.mark.parametrize("form", SAME)
def test_an_ordinary_form_gives_the_clean_result(card, save, clean, form):
    assert card(save(SAME[form], "it's [a] *.txt")) == clean


@pytest.mark.parametrize("form", REFUSED)
def test_what_cannot_be_read_is_named(card, save, form):
    content, message = REFUSED[form]
    with pytest.raises(TwiceError, match=rf"events\.csv.*{message}"):
        card(save(content))


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (CLEAN.replace("failed", "meh"), "--status meh=failed"),
        (CLEAN.replace("execution_id,action", "ref,what"), "--map execution_id=ref,action=what"),
        (timed("2026-08-14 01:30:00", "2026-08-14 02:30:00", TIMES[2]), "--timezone Europe/Berlin"),
        (CLEAN.replace(",", ";").replace("2000", "2.000"), "--decimal comma"),
    ],
)
def test_a_flag_settles_what_the_file_leaves_open(card, save, clean, content, flags):
    assert card(save(content), *flags.split()) == clean


@pytest.mark.parametrize(("order", "day"), [("dmy", "2026-02-01"), ("mdy", "2026-01-02")])
def test_date_order_settles_an_ambiguous_date(card, events, order, day):
    assert card(events("01/02/2026,a,send,ok,1,"), "--date-order", order)["by_day"][0]["name"] == day


def test_a_local_time_that_came_twice_is_refused(card, events):
    with pytest.raises(TwiceError, match=r"line 2.*clocks changed"):
        card(events("2026-10-25 02:30:00,a,send,ok,1,"), "--timezone", "Europe/Berlin")


def test_what_was_assumed_is_said(run, save):
    said = run(save("time,call_id,action,status,duration\n2026-08-01 10:00:00,a,send,ok,3\n")).stderr
    assert "'time' as timestamp, 'call_id' as execution_id" in said
    assert "'duration' has no unit" in said
    assert "read as UTC" in said


def test_a_map_that_fits_no_file_is_an_error(card, save):
    with pytest.raises(TwiceError, match="no file has a column 'staff'"):
        card(save(CLEAN), "--map", "internal=staff")


def test_a_key_that_first_appears_late_is_still_read(card, save):
    event = {"timestamp": 1786663800, "action": "send", "status": "ok"}
    rows = [event | {"execution_id": n} for n in range(25_000)] + [
        event | {"execution_id": "x", "internal": True}
    ]
    assert card(save("\n".join(map(json.dumps, rows))))["executions"] == 25_000
