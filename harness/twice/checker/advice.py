"""What to tell a user whose clean run proves nothing, or whose command was kept from a host."""

import json

from twice.checker.agent import Agent
from twice.checker.guard import host_of
from twice.explain.words import quoted
from twice.judge.verdict import Judged
from twice.records.delivery import deliveries
from twice.records.model import RunRecord
from twice.report.text import plain
from twice.spec.delivery import Deliver
from twice.wire import WIRES
from twice.worlds.standin.seen import seen

OUTPUT_LINES = 8
_SAYS_WHY = {"not_taken", "bad_key"}
"""Notes of the server's that the reason already gives."""


def refusals(agent: Agent, record: RunRecord) -> list[str]:
    lines = []
    for host in record.refused_hosts:
        holders = (name for name, value in agent.env.items() if "://" in value and host_of(value) == host)
        lines.append(
            f"Stopped a connection to {host}. If a tool calls it, add --service {next(holders, 'VAR')}; "
            f"if it is safe to reach, add --allow-host {host}."
        )
    return list(map(plain, lines))


def _why_no_model(record: RunRecord) -> list[str]:
    *names, last = sorted({next(iter(wire.URLS)) for wire in WIRES.values()})
    probes = [f"{event.method} {event.path}" for event in record.events("probe") if event.method == "POST"]
    return [
        *([f"It sent {probes[0]}, which is no model API that twice speaks."] if probes else []),
        *(
            ["If it is a web service, add --deliver 'POST /path'."]
            if record.stopped and not record.journal
            else []
        ),
        f"Have it take the model's URL from {', '.join(names)} or {last}.",
    ]


def _why_no_commit(agent: Agent, record: RunRecord) -> list[str]:
    offered = [tool["name"] for tool in seen(record).tools]
    called = [call["tool"] for call in seen(record).calls]
    if missing := [call.tool for call in agent.config.calls if call.tool not in called + offered]:
        return [
            f"{agent.source} calls '{missing[0]}', and the agent offers {', '.join(offered) or 'no tool'}."
        ]
    over_mcp = [event for event in record.events("request", "tool") if event.api == "mcp"]
    if over_mcp and all(event.args is None for event in over_mcp):
        return [
            f"It speaks MCP, and called no tool that the service lists. Add each to {agent.source}, as in:",
            "  [[service.tool]]",
            '  name = "refund"',
            '  parameters = { properties = { order = { type = "string" } }, required = ["order"] }',
            "Or name your own server, with the service's `url` or `command`.",
        ]
    if not called:
        return ["It offered the model no tool to call."]
    lines = [f"The model called {', '.join(called)}."]
    if results := seen(record).results:
        lines.append(f"The result was: {str([*results.values()][-1])[:300]}")
    if sent := sorted({event.tool or "" for event in record.events("request", "tool")}):
        lines.append(f"It sent {', '.join(sent)}. If one of those writes, say so in {agent.source}.")
    elif tables := [table for database in agent.config.databases for table in database.tables]:
        lines.append(f"No row was added to {', '.join(tables)}. Check the database's url and tables.")
    elif agent.config.services:
        names = ", ".join(service.variable for service in agent.config.services)
        lines.append(f"Nothing came to {names}. Have the tool take its service's URL from there.")
    else:
        lines.append(
            "Add --service VAR, where VAR is the variable that the tool takes its service's URL from."
        )
        lines.append(f"For a tool with no HTTP, set `database` or `state` in {agent.source}.")
    if others := [name for name in offered if name not in called]:
        lines.append(f"To call another tool ({', '.join(others)}), add it to {agent.source}, as in:")
        lines += ["  [[call]]", f"  tool = {json.dumps(others[0], ensure_ascii=False)}"]
    return lines


def _why_not_served(deliver: Deliver, record: RunRecord) -> list[str]:
    first, stopped = next(iter(deliveries(record.journal)), None), record.stopped or ""
    if stopped.startswith(("the service exited", "the service died")):
        when = (
            "before it was ready"
            if not first
            else "after the delivery"
            if first.status
            else "in the delivery"
        )
        return [f"{stopped} {when}. With --deliver the command must keep serving until twice stops it."]
    if stopped.startswith("GET "):
        return [f"{stopped}. Set deliver.ready to a path that answers 2xx."]
    if not first:
        return [
            f"{stopped or 'the service did not open its port'}.",
            f"Have it listen on 127.0.0.1 or 0.0.0.0, at the port in {deliver.port_variable}, or write "
            f"'${deliver.port_variable}' in the command. If its port is fixed, set deliver.port.",
        ]
    if not 300 <= first.status < 500:
        return []
    advice = "Set deliver.body and deliver.headers to an event that it takes."
    if first.status in (401, 403):
        advice = "Give it what it asks for in deliver.headers, or sign the event with deliver.sign."
    elif first.status in (404, 405) or first.status < 400:
        advice = "Give --deliver the method and the exact path that take the event."
    said = quoted(first.answer.body if first.answer else None, 200)
    return [f"the service answered {deliver.route} with {first.status}, and said {said}.", advice]


def _with_output(lines: list[str], record: RunRecord) -> str:
    if record.output:
        lines.append("Its output ends:")
        lines += [f"  {line[:300]}" for line in record.output.splitlines()[-OUTPUT_LINES:]]
    return "\n".join(map(plain, lines))


def why_not_clean(agent: Agent, clean: Judged) -> str:
    record = clean.record
    if (
        agent.config.deliver
        and not record.spoiled
        and (lines := _why_not_served(agent.config.deliver, record))
    ):
        return _with_output(lines + refusals(agent, record), record)
    lines = [f"{clean.reason}, so there is nothing to check against."]
    if record.stopped and record.stopped != clean.reason:
        lines.append(f"It was stopped, since {record.stopped}.")
    lines += refusals(agent, record)
    if record.spoiled or any(
        event.detail and event.detail.keys() & _SAYS_WHY for event in record.events("note")
    ):
        pass
    elif not record.events("request", "model"):
        lines += _why_no_model(record)
        lines += ["If it ignored the event, set deliver.body to one that it acts on."] * bool(
            agent.config.deliver
        )
    elif not record.events("commit"):
        lines += _why_no_commit(agent, record)
    elif record.ending == "raised":
        lines.append(f"If it needs other replies, set `answer` or a route's `reply` in {agent.source}.")
    return _with_output(lines + ([record.error] if record.error else []), record)
