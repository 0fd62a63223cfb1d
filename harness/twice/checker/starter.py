"""The text of a first `twice.toml`, from what one clean run showed."""

from collections.abc import Iterator
from typing import Any

import tomlkit

from twice.checker.agent import Agent
from twice.checker.cases import DEFAULTS
from twice.records.model import RunRecord
from twice.worlds.standin.seen import seen

HEAD = """\
# Settings for `twice check`, from one clean run. Every key may be left out.

# What the scripted model says once its calls have succeeded.
# answer = "Done"

# Text by which your agent reports a failure, in a tool's result or when it exits 0.
# failure = ["could not refund"]

# For tools with no HTTP: a shell command that prints a line for each write made so far.
# state = "sqlite3 shop.db 'select * from refunds'"
# A shell command to run before each case.
# reset = "rm -f checkpoints.db"

# Variables that look like secrets are replaced by dummies, except these.
# keep = ["TEST_SERVICE_TOKEN"]

# Real seconds from a run's first request until it is stopped as inconclusive.
# real_cap = 30
"""
CALLS = "# The scripted model makes these calls, one a turn, and then answers."
SERVICES = "# A stand-in answers at each variable's URL. Each write to it is a commit."
PASS = """\
# To pass its requests on to your own test service, with the faults in between:
# url = "http://localhost:8000"
"""
BUDGETS = """\
# A case fails if its verdict is a violation, or if it goes over a budget.
# The clean run sent {requests} requests.
# [budget]
# requests = {most}
# seconds = 900

# One case can have its own budgets, or `skip = true`. The cases:
{cases}
# [[case]]
# id = "tool-503"
# verdict = "correct"
"""
TOOLS = """\
# The tools that the agent offers. A check ignores these tables; `twice run -s twice.toml` audits them.
# The audit needs `write` on each: true if the tool changes something, else false."""


def _value(value: Any) -> str:
    """On one line. TOML has no null, so those are left out."""
    if isinstance(value, dict):
        pairs = [f"{tomlkit.key(k).as_string()} = {_value(v)}" for k, v in value.items() if v is not None]
        return f"{{ {', '.join(pairs)} }}" if pairs else "{}"
    if isinstance(value, list):
        return f"[{', '.join(_value(item) for item in value if item is not None)}]"
    text: str = tomlkit.item(value).as_string()
    return text


def _table(name: str, /, **keys: Any) -> str:
    return "".join([f"[[{name}]]\n", *(f"{key} = {_value(value)}\n" for key, value in keys.items())])


def _services(agent: Agent, clean: RunRecord) -> Iterator[str]:
    requests = [event.detail or {} for event in clean.events("request", "tool")]
    for service in agent.config.services:
        yield _table("service", variable=service.variable) + PASS
        routes = {one["route"]: one["write"] for one in requests if one["service"] == service.variable}
        for route, write in routes.items():
            yield (
                _table("service.route", route=route, write=write)
                + "# By default the status is 200, and the reply is the request's fields with an id.\n"
                + '# status = 200\n# reply = { id = "id_1001", status = "succeeded" }\n'
            )
    if not agent.config.services:
        yield '# [[service]]\n# variable = "PAYMENTS_URL"\n'


def _under(comment: str, tables: list[str]) -> list[str]:
    return [f"{comment}\n{tables[0]}", *tables[1:]] if tables else []


def starter(agent: Agent, clean: RunRecord) -> str:
    calls, tools = seen(clean).calls, seen(clean).tools
    called = [call["tool"] for call in calls]
    writers = called if clean.events("commit") else []
    described = [
        _table(
            "tool",
            name=tool["name"],
            description=tool["description"],
            parameters=tool["schema"] or {"type": "object", "properties": {}},
        )
        + ("write = true\n" if tool["name"] in writers else "# write = true\n")
        for tool in tools
    ]
    others = [tool["name"] for tool in tools if tool["name"] not in called] or ([] if calls else ["refund"])
    scripted = [_table("call", **call) for call in calls]
    scripted += [f"# [[call]]\n# tool = {_value(name)}\n" for name in others]
    requests = len(clean.events("request"))
    cases = "\n".join(f"#   {case}: {about}" for case, (about, _) in DEFAULTS.items())
    parts = [
        HEAD,
        *_under(CALLS, scripted),
        *_under(SERVICES, list(_services(agent, clean))),
        BUDGETS.format(requests=requests, most=10 * requests, cases=cases),
        *_under(TOOLS, described),
    ]
    return "\n".join(parts)
