import httpx
import pytest
from pydantic import SecretStr

import backscroll
from backscroll.model.requests import OPERATIONS
from backscroll.settings import Settings
from backscroll.web.tokens import Tokens
from tests.web.replies import refusal, result

# Enough for any route or operation to be valid, so that only the token decides.
FIELDS = {
    **dict.fromkeys(["id", "sessionId", "externalId", "content", "query", "memoryId"], "x"),
    "messages": [],
    "records": [],
}


@pytest.fixture(scope="module")
def send(locked_url):
    with httpx.Client(base_url=f"{locked_url}/v1", timeout=60, trust_env=False) as client:

        def send(token, method, path, **options):
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            return client.request(method, path, headers=headers, **options)

        for name in ("acme", "acme-us", "acme-rival", "globex"):
            result(send("admin", "POST", "/namespaces", json={"name": name}), 201)
            result(send("admin", "POST", f"/namespaces/{name}/profiles/p/remember", json={"content": name}))
        yield send


@pytest.fixture(scope="module")
def routes(locked_url):
    """Every documented route as a method, a path and whether it writes."""
    paths = httpx.get(f"{locked_url}/openapi.json", trust_env=False, timeout=60).json()["paths"]
    return [
        (method, path.removeprefix("/v1"), writes(method, path.rpartition("/")[2]))
        for path, methods in paths.items()
        for method in methods
    ]


def writes(method, last):
    return OPERATIONS[last].writes if last in OPERATIONS else method != "get"


def attempt(send, token, method, path, namespace):
    place = {"namespace": namespace, "profile": "p"}
    path = path.format(**place, id="x", session="x")
    return send(token, method, path, params=place, json=FIELDS | {"name": namespace})


@pytest.mark.parametrize("token", [None, "admi", "admin2", "acme-reader:acme:read"])
def test_every_route_needs_a_good_token(send, routes, token):
    for method, path, _ in [*routes, ("post", "/namespaces/{namespace}/profiles/p/mcp", True)]:
        response = attempt(send, token, method, path, "acme")
        assert "token" in refusal(response, 401)
        assert response.headers["WWW-Authenticate"] == "Bearer"


def test_no_route_takes_a_token_into_another_namespace(send, routes):
    about_the_token = {("get", "/access"), ("get", "/namespaces"), ("post", "/operations/listNamespaces")}
    for method, path, _ in routes:
        if (method, path) not in about_the_token:
            for namespace in ("globex", "unknown"):
                assert "not for" in refusal(attempt(send, "acme-writer", method, path, namespace), 403), path


@pytest.mark.parametrize("token", ["acme-reader", "auditor"])
def test_a_read_only_token_may_use_exactly_the_routes_that_do_not_write(send, routes, token):
    for method, path, is_write in routes:
        status = attempt(send, token, method, path, "acme").status_code
        assert status in ((403,) if is_write else (200, 404)), path


def test_a_token_is_shown_only_its_own_namespaces_even_in_cursors(send):
    first = send("acme-writer", "GET", "/namespaces?per_page=1").json()
    cursor = first["result_info"]["cursor"]
    second = send("acme-writer", "GET", f"/namespaces?per_page=1&cursor={cursor}").json()
    assert [entry["name"] for entry in first["result"] + second["result"]] == ["acme", "acme-us"]
    assert (cursor, second["result_info"]["cursor"]) == ("acme", None)

    listed = result(send("acme-reader", "POST", "/operations/listNamespaces?namespace=globex"))
    assert [entry["name"] for entry in listed["namespaces"]] == ["acme"]
    assert len(result(send("auditor", "GET", "/namespaces"))) == 5


async def test_the_client_sends_its_token_and_raises_unauthorized(locked_url, send, monkeypatch):
    with pytest.raises(backscroll.Unauthorized, match="BACKSCROLL_TOKEN"):
        await backscroll.connect(locked_url).__aenter__()
    monkeypatch.setenv("BACKSCROLL_TOKEN", "acme-reader\n")
    async with backscroll.connect(locked_url, "acme") as memory:
        assert await memory.list_profiles() == ["p"]
        with pytest.raises(backscroll.Unauthorized, match="only read"):
            await memory.profile("p").remember("The office is in Porto.")


@pytest.mark.parametrize(
    "entries",
    ["s3cret", "s3cret:acme", "s3cret:acme:reed", "s3cret:a/b:read", "s3cret:a:read s3cret:b:write"],
)
def test_a_mistyped_token_setting_is_refused_without_quoting_the_secret(entries):
    with pytest.raises(backscroll.InvalidInput, match="BACKSCROLL_SCOPED_TOKENS") as raised:
        Tokens(Settings.load(scoped_tokens=SecretStr(entries)))
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize(
    "header",
    [
        ("Host", "other.example"),
        ("Host", "localhost.other.example:8765"),
        ("Host", "[::1"),
        ("Origin", "https://other.example"),
        ("Origin", "http://127.0.0.1:1"),
        ("Origin", "null"),
    ],
)
def test_with_no_token_a_foreign_host_or_origin_is_refused(api, url, profile, header):
    for path in (f"{profile}/remember", f"{profile}/mcp", f"{url}/"):
        assert header[0] in refusal(api.post(path, json=FIELDS, headers=[header]), 403)
    refusal(api.get(f"{profile}/memories"), 404)


@pytest.mark.parametrize("host", ["localhost:8765", "[::1]:8765", "127.0.0.1"])
def test_with_no_token_this_machine_is_served_by_any_of_its_names(api, host):
    reply = api.get("/access", headers={"Host": host, "Origin": f"http://{host}"})
    assert result(reply) == {"namespaces": None, "readOnly": False}


def test_with_a_token_any_host_is_served_but_no_other_site_may_read_the_reply(locked_url):
    headers = {"Authorization": "bearer admin", "Host": "memory.example", "Origin": "https://other.example"}
    response = httpx.get(f"{locked_url}/v1/access", headers=headers, trust_env=False)
    assert result(response)["readOnly"] is False
    assert "Access-Control-Allow-Origin" not in response.headers
