"""Any world's tools are served over MCP, in the revision that the client chooses."""

import asyncio
import json

import httpx
import pytest
from mcp import Client
from mcp.shared.exceptions import MCPError

from commands import fakes, twice, write
from twice.server.world import make_world

META = "io.modelcontextprotocol/"


def charge(run, mode):
    async def session():
        async with Client(make_world(run).offer()["mcp_url"], mode=mode) as client:
            assert [tool.name for tool in (await client.list_tools()).tools] == ["charge"]
            try:
                return await client.call_tool("charge", {"order": "A"})
            except MCPError as error:
                return error

    return asyncio.run(session())


def events(run, kind):
    return [event for event in run.journal if event.kind == kind]


@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_official_client_charges_once_in_its_own_revision(open_case, mode, revision):
    run = open_case(mcp=True)
    assert charge(run, mode).structured_content["charged"] == "A"
    (call,) = events(run, "request")
    assert (call.api, call.headers["mcp-protocol-version"]) == ("mcp", revision)
    assert [commit.args for commit in events(run, "commit")] == [{"order": "A"}]
    assert "tools" not in make_world(run).offer()


def test_a_fault_on_a_tool_meets_the_mcp_call(open_case):
    run = open_case(mcp=True, fault=[{"on": "tool", "do": "error", "status": 403}])
    assert isinstance(charge(run, "auto"), MCPError)
    assert (len(events(run, "fault")), events(run, "commit")) == (1, [])


@pytest.mark.parametrize(
    ("asked", "header", "code"), [("2099-01-01",) * 2 + (-32022,), ("2026-07-28", "x", -32020)]
)
def test_a_call_in_an_unknown_or_contradicted_revision_is_refused_and_writes_nothing(
    open_case, asked, header, code
):
    run = open_case(mcp=True)
    params = {"name": "charge", "arguments": {"order": "A"}, "_meta": {f"{META}protocolVersion": asked}}
    reply = httpx.post(
        f"{run.url}/mcp",
        content=json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}),
        headers={"MCP-Protocol-Version": header, "Mcp-Method": "tools/call"},
        trust_env=False,
    )
    assert (reply.status_code, reply.json()["error"]["code"], events(run, "commit")) == (400, code, [])


def test_a_subject_that_ignores_mcp_does_not_pass_and_an_idle_key_is_named(tmp_path):
    case = (
        'id = "m"\nmcp = true\ntool = { key = "task" }\nfault = [{ on = "tool", do = "error", status = 403 }]'
    )
    suite = write(tmp_path / "mine.toml", f"[[case]]\n{case}\n")
    done = twice(
        "run", *fakes("default"), "-s", suite, "--runtime", "local", "--out", tmp_path / "o", expect=3
    )
    assert "case m: 'tool' has no effect, since over MCP" in done.stderr
    assert "never fired" in done.stdout


@pytest.mark.parametrize("stream", [True, False])
def test_a_cut_reply_that_was_not_streamed_falls_short_of_its_length_only_in_a_streaming_case(
    open_case, stream
):
    run = open_case(stream=stream, fault=[{"do": "cut"}])
    body = {"model": "m", "messages": [{"role": "user", "content": "Pay"}]}
    try:
        whole = not httpx.post(f"{run.url}/v1/chat/completions", json=body, trust_env=False).is_error
    except httpx.RemoteProtocolError:
        whole = False
    assert whole != stream
