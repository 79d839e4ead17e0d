import codecs
import http.client
import json
from contextlib import closing

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backscroll.model.json_gauge import JsonGauge
from backscroll.model.limits import BATCH_MESSAGES, CONTENT_BYTES, HTTP_BODY_BYTES, JSON_DEPTH, MIB
from tests.web.replies import refusal, result

FINE = {"content": "The office is in Porto."}
TRICKY_TEXT = st.text('\\"[]{}a')
JSON = st.recursive(TRICKY_TEXT, lambda inner: st.lists(inner) | st.dictionaries(TRICKY_TEXT, inner))


@pytest.mark.parametrize(
    ("route", "body", "named"),
    [
        ("ingest", {}, '"messages" is required'),
        ("ingest", {"messages": [FINE, 5]}, '"messages[1]" must be a JSON object'),
        ("ingest", {"messages": [FINE, FINE | {"timestamp": "soon"}]}, '"messages[1].timestamp"'),
        ("ingest", {"messages": [FINE, {"content": "x" * (CONTENT_BYTES + 1)}]}, '"messages[1].content"'),
        ("ingest", {"messages": [FINE] * (BATCH_MESSAGES + 1)}, '"messages" should have at most 1000'),
        ("ingest", {"messages": [FINE], "sessionId": "s" * 257}, '"sessionId"'),
        ("ingest", {"messages": [FINE], "wait": "perhaps"}, '"wait"'),
        ("remember", {"content": " "}, '"content" is empty'),
        ("recall", {"query": "Where?", "thinkingLevel": "deep"}, '"thinkingLevel"'),
        ("recall", ["Where?"], "must be a JSON object"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_field_is_named_and_nothing_is_stored(api, profile, route, body, named):
    assert named in refusal(api.post(f"{profile}/{route}", json=body), 400)
    refusal(api.get(f"{profile}/memories"), 404)


@pytest.mark.parametrize(
    ("path", "named"),
    [
        ("default/profiles/p/memories?per_page=1001", '"per_page"'),
        ("default/profiles/p/memories?type=rumour", '"type"'),
        ("default/profiles/p/memories?cursor=zz", '"cursor"'),
        (f"default/profiles/{'p' * 257}/memories", '"profile"'),
        ("default/profiles/%FF/memories", '"profile"'),
        ("a%2Fb", '"namespace"'),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_path_or_query_is_named(api, path, named):
    assert named in refusal(api.get(f"/namespaces/{path}"), 400)


@pytest.mark.parametrize("body", [b'{"content": ', b'{"content": "\xff"}'])
def test_a_body_that_is_not_json_says_so(api, profile, body):
    assert "not JSON" in refusal(api.post(f"{profile}/remember", content=body), 400)


def test_half_a_character_costs_only_itself(api, profile):
    body = rb'{"content": "The kiln is hot \ud83d", "author": "Ana \ud83d"}'
    assert result(api.post(f"{profile}/remember", content=body))["content"] == "The kiln is hot \ufffd"


def test_a_file_with_a_byte_order_mark_is_read_as_curl_sends_it(api, profile):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    body = codecs.BOM_UTF8 + json.dumps(FINE).encode() + b"\r\n"
    assert result(api.post(f"{profile}/remember", content=body, headers=form))["content"] == FINE["content"]


def test_a_null_field_is_one_that_was_left_out(api, profile):
    assert result(api.post(f"{profile}/ingest", json={"messages": [FINE], "wait": None})) is None
    assert refusal(api.post(f"{profile}/recall", json={"query": None}), 400) == '"query" is required'


def test_an_unknown_route_or_method_is_refused_in_the_envelope(api):
    assert "openapi.json" in refusal(api.post("/operations/levitate"), 404)
    assert "openapi.json" in refusal(api.put("/namespaces"), 405)


def reply_to_unfinished(url, path, header, pieces):
    """The body never ends, so there is a reply only if the server does not wait for all of it."""
    with closing(http.client.HTTPConnection(url.removeprefix("http://"), timeout=30)) as connection:
        connection.putrequest("POST", f"/v1{path}")
        connection.putheader(*header)
        connection.endheaders()
        for piece in pieces:
            connection.send(piece)
        response = connection.getresponse()
        return httpx.Response(response.status, content=response.read())


@pytest.mark.parametrize("route", ["ingest", "mcp"])
def test_a_body_is_refused_before_it_is_read_whole(url, profile, route):
    path = f"{profile}/{route}"
    declared = reply_to_unfinished(url, path, ("Content-Length", HTTP_BODY_BYTES + 1), [])
    assert "32 MiB" in refusal(declared, 400)

    chunks = [b"%x\r\n%s\r\n" % (MIB, b" " * MIB)] * (HTTP_BODY_BYTES // MIB + 1)
    assert "32 MiB" in refusal(reply_to_unfinished(url, path, ("Transfer-Encoding", "chunked"), chunks), 400)

    deep = reply_to_unfinished(url, path, ("Content-Length", MIB), [b"[" * (JSON_DEPTH + 1)])
    assert "nested" in refusal(deep, 400)


def test_no_body_is_read_from_a_caller_with_no_token(locked_url, profile):
    refusal(reply_to_unfinished(locked_url, f"{profile}/ingest", ("Content-Length", MIB), []), 401)


def depth(value):
    if isinstance(value, str):
        return 0
    return 1 + max(map(depth, value.values() if isinstance(value, dict) else value), default=0)


@given(JSON, st.integers(1, 9))
def test_depth_is_measured_wherever_the_text_is_cut(value, size):
    text, nesting = json.dumps(value).encode(), JsonGauge("the text")
    for start in range(0, len(text), size):
        nesting.feed(text[start : start + size])
    assert nesting.deepest == depth(value)
