"""Input that is small to send and would be costly to read, against processes whose memory is capped."""

import http.client
import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from backscroll.model.limits import JSON_VALUES, MIB
from backscroll.settings import Settings
from backscroll.web import body
from infra.harness.memory_cap import memory_capped
from infra.harness.worker import BACKSCROLL
from tests.support.http_server import http_server
from tests.web.replies import refusal, result

PROFILE = "/namespaces/default/profiles/team"
MANY = b",".join([b"0"] * 1_500_000)
MCP = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
READER = {"Authorization": "Bearer reader"}


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    home = tmp_path_factory.mktemp("capped")
    env = {"BACKSCROLL_HOME": str(home), "BACKSCROLL_SCOPED_TOKENS": "writer:default:write reader:*:read"}
    command = [BACKSCROLL[0], "serve", "--port", "0"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
        try:
            url = re.search(r"http://[\d.:]+", server.stdout.readline().decode())[0]
            options = {"headers": {"Authorization": "Bearer writer"}, "timeout": 120, "trust_env": False}
            with httpx.Client(base_url=f"{url}/v1", **options) as api:
                result(api.get("/access"))
                with memory_capped(server.pid, 400 * MIB):
                    yield api
        finally:
            server.kill()


def call(method, params):
    return b'{"jsonrpc": "2.0", "id": 1, "method": "%s", "params": %s}' % (method, params)


@pytest.mark.parametrize(
    ("path", "template", "named"),
    [
        ("/operations/restore?profile=team", b'{"records": [%s]}', '"records[0]"'),
        ("/operations/ingest?profile=team", b'{"messages": [%s]}', '"messages'),
        (f"{PROFILE}/ingest", b'{"messages": [{"content": [%s]}]}', '"content"'),
        (f"{PROFILE}/mcp", call(b"initialize", b'{"clientInfo": {"icons": [%s]}}'), "10,000 values"),
    ],
    ids=["restore", "ingest", "parts", "mcp"],
)
def test_a_long_list_of_bad_items_is_refused_at_its_first(capped, path, template, named):
    assert named in refusal(capped.post(path, content=template % MANY, headers=MCP), 400)


def test_a_tools_arguments_are_refused_at_their_first_bad_item_and_after_the_tokens_rights(capped):
    message = call(b"tools/call", b'{"name": "ingest", "arguments": {"messages": [%s]}}' % MANY)
    for headers, named in (MCP, '"messages'), (MCP | READER, "may only read"):
        reply = capped.post(f"{PROFILE}/mcp", content=message, headers=headers).json()
        assert named in reply["result"]["content"][0]["text"]


def test_a_body_of_too_many_values_is_refused_unparsed(capped):
    content = b'{"query": "Where?", "extra": [%s]}' % b",".join([b"{}"] * 10_000_000)
    assert f"{JSON_VALUES:,} values" in refusal(capped.post(f"{PROFILE}/recall", content=content), 400)


def started(url, path, length, headers):
    connection = http.client.HTTPConnection(url.netloc.decode(), timeout=60)
    connection.request("POST", f"/v1{path}", headers={**headers, "Content-Length": str(length)})
    return closing(connection)


@pytest.mark.parametrize(
    ("path", "token"),
    [
        ("/operations/restore?profile=team", "reader"),
        (f"{PROFILE}/ingest", "reader"),
        ("/namespaces", "reader"),
        ("/operations/recall?namespace=other&profile=team", "writer"),
        ("/namespaces/other/profiles/team/recall", "writer"),
    ],
)
def test_access_is_checked_before_any_of_the_body_is_read(capped, path, token):
    with started(capped.base_url, path, MIB, {"Authorization": f"Bearer {token}"}) as connection:
        assert connection.getresponse().status == 403


def test_thirty_of_the_largest_bodies_at_once_are_all_served_in_turn(capped):
    content = b'{"padding": "%s"}' % (b"x" * 31 * MIB)
    with ThreadPoolExecutor(30) as threads:
        replies = threads.map(lambda _: capped.post("/operations/list?profile=a", content=content), range(30))
        assert [reply.status_code for reply in replies] == [200] * 30


def test_a_stalled_body_holds_up_no_small_one_and_gives_way_to_a_large_one(tmp_path, monkeypatch):
    monkeypatch.setattr(body, "BUDGET_BYTES", MIB)
    monkeypatch.setattr(body, "SILENT_SECONDS", 2)
    path, large = "/operations/list?profile=a", {"padding": "x" * 2 * MIB}
    with (
        http_server(settings=Settings.load(home=tmp_path)) as url,
        httpx.Client(base_url=f"{url}/v1", timeout=60, trust_env=False) as api,
        started(api.base_url, path, 3 * MIB, {}) as stalled,
    ):
        stalled.send(b" " * 2 * MIB)
        result(api.post(path, json={}))
        result(api.post(path, json=large))
        assert stalled.getresponse().status == 408


def test_mcp_on_stdin_refuses_a_costly_line_and_reads_on():
    lines = [
        call(b"initialize", b'{"clientInfo": {"icons": [%s]}}' % MANY),
        b"[" * 20_000,
        b" " * 33 * MIB,
        call(b"ping", b"{}"),
    ]
    command = [BACKSCROLL[0], "mcp", "team"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdin.write(lines[-1] + b"\n")
        server.stdin.flush()
        assert json.loads(server.stdout.readline())["id"] == 1
        with memory_capped(server.pid, 200 * MIB):
            server.stdin.write(b"\n".join(lines) + b"\n")
            server.stdin.flush()
            *refused, served = [json.loads(server.stdout.readline()) for _ in lines]
    for reply, named in zip(refused, ["10,000 values", "nested", "32 MiB"], strict=True):
        assert named in reply["error"]["message"]
    assert served["id"] == 1
