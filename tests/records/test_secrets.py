"""Secrets are known by what their names mean, and taking them out changes no verdict."""

import json
import os
import random
import string
import sys
import zipfile
from urllib.parse import urlencode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from commands import rows, twice, write
from twice.records.read import read_results
from twice.records.redact import Redactor

NAMES = [
    "password",
    "client_secret",
    "api_key",
    "access_token",
    "refreshToken",
    "sig",
    "AccountKey",
    "DB_PASS",
]
HEADERS = ["X-Auth-Key", "Ocp-Apim-Subscription-Key", "x-functions-key", "Private-Token", "Cookie"]
TEXTS = [
    "redis://:{value}@db:6379/0",
    "https://{value}@errors.test/1",
    "postgres://me:{value}@db/x",
    "https://pay.test/a?{name}={value}&b=1",
    "next=%2Fa%3Fb%3D1%26x-api-key%3D{value}%26c",
    "Endpoint=a;{name}={value};Suffix=b",
    '{{"a": [{{"{name}": "{value}"}}]}}',
    '{{"arguments": "{{\\"{name}\\": \\"{value}\\"}}"}}',
    'data: {{"name": "{name}", "value": "{value}"}}\n\ndata: [DONE]\n\n',
    "sent {{'{name}': ['{value}']}} and failed",
    "[(b'{name}', b'{value}')]",
    "Client({name}='{value}')",
    "{name}: {value}",
    "Authorization: Basic {value}",
    "Cookie: a=b; sid={value}",
    "tool --{name} {value} --verbose",
    "Command '['tool', '--{name}', '{value}']' failed",
    "curl -u me:{value} pay.test",
    "<{name}>{value}</{name}>",
    'name="{name}"\r\n\r\n{value}\r\n--end',
    "user%5B{name}%5D={value}&b=1",
]
REDACTOR = Redactor(env={})


@pytest.mark.parametrize("form", TEXTS)
def test_a_value_goes_wherever_its_name_stands_with_it(form):
    for name in NAMES:
        one, other = (REDACTOR.text(form.format(name=name, value=value)) for value in ("q7zz", "q8zz"))
        assert "q7zz" not in one and one != other, name
        assert REDACTOR.text(one) == one


@pytest.mark.parametrize(
    "text",
    [
        '{"idempotency_key":"k1", "ClientToken":"k2", "max_tokens":5, "Key":"a.txt", "token_type":"bearer"}',
        '{"properties":{"password":{"type":"string"}}, "required":["password","user"], "pass":true}',
        "Idempotency-Key: k1\nMessageDeduplicationId=k2&page_token=3",
        "The secretary passed the token to the author: ann@example.com, git+ssh://git@code.test/a@v1",
        "bad token: Failed",
    ],
)
def test_what_is_no_secret_stays_as_it_was_written(text):
    assert REDACTOR.text(text) == text


def test_an_idempotency_key_stays_under_any_name():
    event = {"key": "k1", "headers": {"x-pay-key": "k1"}, "args": {"token": "k1"}, "body": "token=k1"}
    assert REDACTOR.event(json.loads(json.dumps(event))) == event


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.text(min_size=1), st.text(min_size=1), st.sampled_from(NAMES))
def test_writes_are_equal_after_redaction_exactly_if_they_were_before(one, other, name):
    def stored(value):
        event = REDACTOR.event({"args": {name: value, "order": "A"}, "body": json.dumps({name: value})})
        assert json.loads(event["body"]) | {"order": "A"} == event["args"]
        return event["args"], REDACTOR.event({"body": urlencode({name: value})})

    assert stored(one) == stored(one)
    assert [a == b for a, b in zip(stored(one), stored(other), strict=True)] == [one == other] * 2


AGENT = """
import json, os, sys
from urllib.parse import urlencode
from urllib.request import Request, urlopen

planted = json.load(open("planted.json"))
texts = [*planted["texts"], f"as {os.environ['DB_PASS']} with {os.environ['SHOP_SECRET']}", *sys.argv[1:2]]
print(*texts, sys.argv, sep="\\n")
print(*texts, sep="\\n", file=sys.stderr)

def send(url, body):
    return urlopen(Request(url, body.encode(), planted["headers"]), timeout=30).read()

asked = {"model": "m", "messages": [{"role": "user", "content": text} for text in texts]}
send(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(asked))
send(os.environ["SHOP"] + "/notes", urlencode(planted["fields"]))
for again in (False, True):
    try:
        body = json.dumps(planted["fields"] | {"notes": texts})
        send(os.environ["SHOP"] + "/refunds?" + urlencode(planted["fields"]), body)
        break
    except OSError as error:
        if again:
            raise RuntimeError(texts) from error
print("Done")
"""


def test_no_file_that_a_check_writes_holds_a_planted_secret(tmp_path):
    chance, secrets = random.Random(1), []

    def secret(longest=30):
        secrets.append("z9" + "".join(chance.choices(string.ascii_letters, k=chance.randint(5, longest))))
        return secrets[-1]

    planted = {
        "texts": [form.format(name=chance.choice(NAMES), value=secret()) for form in TEXTS],
        "headers": {name: secret() for name in HEADERS},
        "fields": {name: secret() for name in NAMES},
    }
    write(tmp_path / "planted.json", json.dumps(planted))
    write(
        tmp_path / "twice.toml",
        f"""
        reset = "true --password {secret()} redis://:{secret()}@db"
        [[case]]
        id = "once"
        fault = [{{ on = "tool", tool = "POST /refunds", do = "drop", commit = true, times = 1 }}]
        [[case]]
        id = "always"
        fault = [{{ on = "tool", tool = "POST /refunds", do = "error", status = 500 }}]
        """,
    )
    agent = [
        sys.executable,
        write(tmp_path / "agent.py", AGENT),
        f"--token={secret()}",
        "--password",
        secret(),
    ]
    env = os.environ | {"DB_PASS": secret(6), "SHOP_SECRET": secret()}
    out = tmp_path / "written"
    flags = [
        "--service",
        "SHOP",
        "-conce",
        "-calways",
        "--out",
        out / "results",
        "--junit",
        out / "junit.xml",
    ]
    checked = twice("check", *flags, "--", *agent, cwd=tmp_path, env=env, expect=1)
    verdicts = {row["case"]: row["verdict"] for row in rows(out / "results")}
    assert (verdicts["once"], verdicts["always"]) == ("duplicate", "gave-up")
    twice("report", out / "results", "--out", out / "page.html")
    twice("archive", out / "results", "--out", tmp_path / "bag.zip")
    zipfile.ZipFile(tmp_path / "bag.zip").extractall(out / "bag")

    written = {path: path.read_text() for path in out.rglob("*") if path.is_file()}
    # As stored, a body is in pieces.
    written |= {record.run: record.model_dump_json() for record in read_results(out / "results").records}
    written["output"] = checked.stdout + checked.stderr
    assert [(place, one) for place, text in written.items() for one in secrets if one in text] == []
