from urllib.parse import quote

import pytest

from tests.support.conversation import said
from tests.web.replies import refusal, result

VIM = said("Ana", "My favourite editor is Vim.")
MEMORY_FIELDS = {"id", "type", "summary", "content", "sessionId", "createdAt", "updatedAt"}
AWKWARD_NAMES = ["a/b", "..", ".", "../../x", "100%", "%2F", " a b+c ", "?#&\\\n", "é/😀" * 85 + "/"]


def segment(name):
    return quote(name, safe="").replace(".", "%2E")


@pytest.mark.parametrize("base", ["/v1", "/client/v4/accounts/0123abc/agent-memory"])
def test_a_cloudflare_client_needs_only_another_base_url(api, url, base, name):
    namespaces = f"{url}{base}/namespaces"
    profile = f"{namespaces}/{name}/profiles/ana"
    created = result(api.post(namespaces, json={"name": name}), 201)
    assert created.keys() == {"id", "name", "created_at", "updated_at"}
    assert result(api.get(f"{namespaces}/{name}")) == created
    assert created in result(api.get(namespaces))

    ingested = api.post(f"{profile}/ingest", json={"messages": [VIM], "sessionId": "chat"})
    assert result(ingested) is None
    assert (
        ingested.json()["result_info"].items() >= {"sessionId": "chat", "accepted": 1, "pending": 0}.items()
    )
    saved = result(api.post(f"{profile}/remember", json={"content": "The office is in Porto."}))
    assert saved.keys() >= MEMORY_FIELDS
    assert result(api.get(f"{profile}/memories/{saved['id']}")) == saved

    question = {
        "query": "What is Ana's favourite editor?",
        "thinkingLevel": "high",
        "responseLength": "short",
    }
    recalled = result(api.post(f"{profile}/recall", json=question | {"referenceDate": "2026-05-01"}))
    assert "Vim" in recalled["answer"]
    assert recalled["count"] == len(recalled["candidates"])
    assert recalled["candidates"][0].keys() >= {"id", "summary", "sessionId", "score"}
    assert "Porto" in result(api.post(f"{profile}/summary"))["summary"]

    assert result(api.delete(f"{profile}/memories/{saved['id']}"))["id"] == saved["id"]
    assert "no memory" in refusal(api.get(f"{profile}/memories/{saved['id']}"), 404)
    assert result(api.delete(f"{profile}/sessions/never-used")) is None
    assert result(api.delete(f"{profile}/sessions/chat")) is None
    assert result(api.get(f"{profile}/memories")) == []
    assert result(api.delete(profile)) is None
    assert "no profile" in refusal(api.get(f"{profile}/memories"), 404)
    assert result(api.delete(f"{namespaces}/{name}")) is None
    assert "no namespace" in refusal(api.get(f"{namespaces}/{name}"), 404)


def test_creating_a_namespace_that_exists_is_conflict_10008(api):
    response = api.post("/namespaces", json={"name": "default"})
    assert "exists" in refusal(response, 409)
    assert response.json()["errors"][0]["code"] == 10008


@pytest.mark.parametrize(
    ("method", "route"),
    [
        ("POST", "/recall"),
        ("POST", "/summary"),
        ("GET", "/memories"),
        ("DELETE", "/sessions/s"),
        ("DELETE", ""),
    ],
)
def test_an_unknown_profile_or_namespace_is_not_found(api, profile, method, route):
    body = {"query": "Anything?"}
    assert "no profile" in refusal(api.request(method, profile + route, json=body), 404)
    elsewhere = f"/namespaces/unknown/profiles/p{route}"
    assert "no namespace" in refusal(api.request(method, elsewhere, json=body), 404)


@pytest.mark.parametrize("route", ["ingest", "remember"])
def test_a_write_does_not_create_a_mistyped_namespace(api, route):
    refusal(api.post(f"/namespaces/typo/profiles/p/{route}", json={"messages": [VIM], **VIM}), 404)
    refusal(api.get("/namespaces/typo"), 404)


def test_memories_are_paged_and_filtered(api, profile):
    notes = [said("Bo", f"I ran {km} km yesterday.", f"2026-01-0{km}", sessionId="runs") for km in (2, 3, 4)]
    result(api.post(f"{profile}/ingest", json={"messages": [*notes, VIM], "session_id": "editors"}))

    first = api.get(f"{profile}/memories", params={"per_page": 3}).json()
    cursor = first["result_info"].pop("cursor")
    assert first["result_info"] == {"per_page": 3, "count": 3}
    last = api.get(f"{profile}/memories", params={"per_page": 3, "cursor": cursor}).json()
    assert last["result_info"] == {"cursor": None, "per_page": 3, "count": 1}
    assert len({memory["id"] for memory in first["result"] + last["result"]}) == 4

    assert len(result(api.get(f"{profile}/memories?session_id=runs&cursor="))) == 3
    assert [m["content"] for m in result(api.get(f"{profile}/memories?type=fact"))] == [VIM["content"]]


@pytest.mark.parametrize("awkward", AWKWARD_NAMES, ids=range(len(AWKWARD_NAMES)))
def test_any_name_is_a_profile_or_a_session(api, name, awkward):
    result(api.post("/namespaces", json={"name": name}), 201)
    profile = f"/namespaces/{name}/profiles/{segment(awkward)}"
    result(api.post(f"{profile}/ingest", json={"messages": [VIM], "sessionId": awkward}))

    assert result(api.post("/operations/listProfiles", params={"namespace": name}))["profiles"] == [awkward]
    (memory,) = result(api.get(f"{profile}/memories", params={"session_id": awkward}))
    address = {"namespace": name, "profile": awkward}
    assert result(api.post("/operations/get", params=address, json={"id": memory["id"]})) == memory
    result(api.delete(f"{profile}/sessions/{segment(awkward)}"))
    assert result(api.get(f"{profile}/memories")) == []


@pytest.mark.parametrize("part", ["", "/sessions/chat"])
def test_a_deletion_that_finds_no_profile_still_covers_writes_on_their_way(api, profile, part):
    assert "no profile" in refusal(api.delete(profile + part), 404)
    refusal(api.get(f"{profile}/memories"), 404)
    result(api.post(f"{profile}/ingest", json={"messages": [VIM], "sessionId": "chat", "backfill": True}))
    assert not api.get(f"{profile}/memories").json()["result"]


def test_a_deletion_in_an_unknown_namespace_does_not_create_it(api, name):
    for part in ("/profiles/team", "/profiles/team/sessions/chat"):
        assert "no namespace" in refusal(api.delete(f"/namespaces/{name}{part}"), 404)
    refusal(api.get(f"/namespaces/{name}"), 404)


def test_a_deletion_with_an_empty_name_deletes_nothing_larger(api, profile):
    result(api.post(f"{profile}/ingest", json={"messages": [VIM]}))
    for path in (f"{profile}/", f"{profile}/sessions/", f"{profile}/memories/", "/namespaces/default/"):
        refusal(api.delete(path), 404)
    assert len(result(api.get(f"{profile}/memories"))) == 1
