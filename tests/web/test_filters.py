"""Filters on the wire: applied and acknowledged, or refused, and never dropped."""

import json

import httpx
import pytest

import backscroll
from backscroll.model import request
from backscroll.web.envelope import Reply
from tests.support.http_server import http_server
from tests.web.replies import refusal, result

GENERAL = {"sessions": ["general"]}
QUERY = {"query": "What is the staging port?"}


@pytest.fixture
def secret(api, profile):
    for session, port in (("general", 8080), ("board", 9090)):
        fields = {"content": f"The staging port is {port}.", "sessionId": session}
        memory = result(api.post(f"{profile}/remember", json=fields))
    return memory


def test_cloudflares_routes_apply_a_filter_and_say_so(api, profile, secret):
    in_url = {"where": json.dumps(GENERAL)}
    for response in (
        api.post(f"{profile}/recall", json=QUERY | {"where": GENERAL}),
        api.post(f"{profile}/recall", json=QUERY | {"sessionId": "general"}),
        api.post(f"{profile}/summary", json={"where": GENERAL}),
        api.get(f"{profile}/memories", params=in_url),
    ):
        assert ("8080" in response.text, "is 9090" in response.text) == (True, False)
        assert response.json()["applied"] == ["sessions"]
    refusal(api.get(f"{profile}/memories/{secret['id']}", params=in_url), 404)


def test_a_filter_in_the_wrong_place_is_refused_and_other_unknown_fields_are_named(
    api, name, profile, secret
):
    for stray in ("filter", "filters", "sessions"):
        assert stray in refusal(api.post(f"{profile}/recall", json=QUERY | {stray: ["general"]}), 400)
        assert stray in refusal(api.get(f"{profile}/memories", params={stray: "general"}), 400)
    assert "where" in refusal(api.delete(f"{profile}/memories/{secret['id']}?where={{}}"), 400)
    for op, where in (("delete", GENERAL), ("forget", {"authors": ["Ana"]})):
        fields = {"id": secret["id"], "where": where}
        assert "where" in refusal(api.post(f"/operations/{op}", params={"profile": name}, json=fields), 400)
    assert result(api.get(f"{profile}/memories/{secret['id']}")) == secret
    assert api.post(f"{profile}/recall", json=QUERY | {"topK": 3}).json()["ignored"] == ["topK"]


def test_further_profiles_stay_inside_the_tokens_namespace(locked_url):
    with httpx.Client(base_url=f"{locked_url}/v1/operations", timeout=60, trust_env=False) as api:

        def send(token, op, namespace, **fields):
            address = {"namespace": namespace, "profile": "p"}
            return api.post(op, params=address, json=fields, headers={"Authorization": f"Bearer {token}"})

        result(send("admin", "remember", "globex", content="The staging port is 9090."))
        names = ["globex/p", "../globex/p"]
        assert not result(send("acme-reader", "recall", "acme", profiles=names, **QUERY))["candidates"]
        refusal(send("acme-reader", "recall", "globex", profiles=["p"], **QUERY), 403)


async def test_a_server_from_before_filters_neither_answers_nor_writes_unfiltered(monkeypatch):
    monkeypatch.setattr(Reply, "to", lambda reply, _: reply)
    # The server's routes were made with the name that it has now, so it does not know this one.
    monkeypatch.setattr(request, "SEALED", "Unknown")
    with http_server() as url:
        async with backscroll.connect(url) as memory:
            team = memory.profile("team")
            kept = await team.remember("The staging port is 9090.", "board")
            for call in (
                team.recall("Which port?", sessions=["general"]),
                team.recall("Which port?", profiles=["company"]),
                team.forget(kept.id, sessions=["board"]),
            ):
                with pytest.raises(backscroll.Unavailable, match="too old"):
                    await call
            assert await team.get(kept.id) == kept
