"""The served store against a real OpenSearch, with faults put in by a proxy."""

import asyncio
import json
import socket
from contextlib import AsyncExitStack

import httpx
import pytest
from aiohttp import web

from backscroll.model.errors import InvalidInput, Unavailable
from backscroll.settings import Settings
from backscroll.store.opensearch import OpenSearchStore
from infra.harness.proxy import Proxy, refusal
from tests.store.documents import MESSAGES, found, put, scanned, unit, written

REJECTED = {"type": "rejected_execution_exception", "reason": "the queue is full"}
FAILED_SHARD = {"total": 2, "successful": 1, "failed": 1, "failures": [{"reason": REJECTED}]}


pytestmark = pytest.mark.usefixtures("instant_retries")


@pytest.fixture
async def opened(prefix):
    async with AsyncExitStack() as stack:

        async def opened(url, **settings):
            store = OpenSearchStore(Settings(opensearch_url=url, prefix=prefix, **settings))
            stack.push_async_callback(store.close)
            await store.open()
            return store

        yield opened


@pytest.fixture
async def proxy(opensearch_url):
    async with Proxy(opensearch_url) as proxy:
        yield proxy


@pytest.fixture
async def store(proxy, opened):
    return await opened(proxy.url)


@pytest.fixture
def index(opensearch_url, prefix):
    return f"{opensearch_url}/{prefix}-store"


async def test_racing_workers_make_one_index_as_configured(opened, opensearch_url, index):
    async def work(name):
        store = await opened(opensearch_url, opensearch_shards=3, opensearch_replicas=0)
        await written(store.scope(name), put(name, vectors=unit([1, 0])))
        assert await store.has_knn()
        return await found(store.scope(name), vector=unit(1, 0))

    assert await asyncio.gather(*map(work, "abcd")) == [["a"], ["b"], ["c"], ["d"]]
    [described] = httpx.get(index).json().values()
    assert described["settings"]["index"]["number_of_shards"] == "3"


async def test_catching_up_shows_our_writes_and_those_expected_of_others(opened, opensearch_url, index):
    ours, theirs = [(await opened(opensearch_url)).scope("team") for _ in range(2)]
    httpx.put(f"{index}/_settings", json={"refresh_interval": -1}).raise_for_status()
    await ours.write([put("a")])
    await ours.catch_up()
    await theirs.write([put("b")])
    await ours.catch_up()
    assert await ours.count([MESSAGES]) == [1]
    ours.expect_writes()
    await ours.catch_up()
    assert await ours.count([MESSAGES]) == [2]


@pytest.mark.parametrize(
    ("meta", "complaint"), [({"format_version": 99}, "version 99.*upgrade"), ({}, "not made by Backscroll")]
)
async def test_a_newer_or_foreign_index_is_refused(opened, opensearch_url, index, meta, complaint):
    httpx.put(index, json={"mappings": {"_meta": meta}}, timeout=30).raise_for_status()
    with pytest.raises(Unavailable, match=complaint):
        await opened(opensearch_url)


async def test_a_deleted_index_is_neither_read_as_empty_nor_made_by_a_write(store, index):
    httpx.delete(index, timeout=30).raise_for_status()
    scope = store.scope("a")
    for attempt in (scope.write([put("a")]), scope.get("message", ["a"]), found(scope), scope.refresh()):
        with pytest.raises(Unavailable, match="is missing"):
            await attempt
    assert httpx.get(index + "*").json() == {}


async def test_a_server_without_the_knn_plugin_is_refused(proxy, opened):
    async def without_knn(exchange):
        if exchange.method == "PUT":
            return refusal(400, "settings_exception", "unknown setting [index.knn]")
        reply = await proxy.forward(exchange)
        return web.json_response(body=reply.body.replace(b"opensearch-knn", b"other"), status=reply.status)

    proxy.intercept = without_knn
    with pytest.raises(Unavailable, match="lacks the k-NN plugin"):
        await opened(proxy.url)


async def test_tls_and_a_password_work_and_their_failures_are_told_apart(opened, opensearch_url, tmp_path):
    ca_file = tmp_path / "ca.pem"
    good = {"opensearch_username": "ana", "opensearch_password": "p@ss:/ é", "opensearch_ca_file": ca_file}
    async with Proxy(opensearch_url, ca_file=ca_file, login=("ana", "p@ss:/ é")) as proxy:
        store = await opened(proxy.url, **good)
        await written(store.scope("a"), put("a"))
        assert await scanned(store.scope("a")) == ["a"]
        with pytest.raises(Unavailable, match=r"refused the username and password \(401\)"):
            await opened(proxy.url, **good | {"opensearch_password": "wrong"})
        with pytest.raises(Unavailable, match=r"TLS.*CA_FILE"):
            await opened(proxy.url, **good | {"opensearch_ca_file": None})
        with pytest.raises(InvalidInput, match="CA_FILE: cannot read"):
            await opened(proxy.url, **good | {"opensearch_ca_file": tmp_path / "absent"})
        proxy.status = 403
        with pytest.raises(Unavailable, match="refused permission"):
            await scanned(store.scope("a"))
        await store.close()


async def test_an_unreachable_server_is_one_line_without_the_password(opened):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(Unavailable, match=r"Cannot reach OpenSearch at http://127\.0\.0\.1") as raised:
            await opened(f"http://ana:hunter2@127.0.0.1:{closed.getsockname()[1]}")
    assert "hunter2" not in str(raised.value)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("url", ["127.0.0.1:9200", "http://", "http://127.0.0.1:port"])
def test_a_malformed_url_names_its_setting(url):
    with pytest.raises(InvalidInput, match="BACKSCROLL_OPENSEARCH_URL"):
        OpenSearchStore(Settings(opensearch_url=url))


async def test_a_passing_429_is_retried_and_a_lasting_one_is_unavailable(proxy, store):
    refusals = [refusal(429), refusal(429)]

    async def busy(exchange):
        return refusals.pop() if refusals else await proxy.forward(exchange)

    proxy.intercept = busy
    await written(store.scope("a"), put("a"))
    proxy.status = 429
    with pytest.raises(Unavailable, match=r"overloaded \(429"):
        await store.scope("a").write([put("b")])
    proxy.status = None
    assert await scanned(store.scope("a")) == ["a"]


async def test_a_failed_item_or_shard_is_never_read_as_absent(proxy, store):
    scope = store.scope("a")
    partial = {"_shards": FAILED_SHARD, "hits": {"hits": []}}
    for attempt, reply in [
        (scope.write([put("a")]), {"items": [{"create": {"status": 429, "error": REJECTED}}]}),
        (scope.get("message", ["a"]), {"docs": [{"error": REJECTED}]}),
        (found(scope), {"responses": [{"status": 429, "error": REJECTED}]}),
        (found(scope), {"responses": [partial]}),
        (scope.count([MESSAGES]), {"responses": [partial]}),
        (scope.refresh(), partial),
    ]:
        proxy.intercept = lambda _, reply=reply: asyncio.sleep(0, web.json_response(reply))
        with pytest.raises(Unavailable, match="the queue is full"):
            await attempt


async def test_only_the_rejected_items_of_a_bulk_are_sent_again(proxy, store):
    async def reject_the_first(exchange):
        proxy.intercept = None
        exchange.body = exchange.body.split(b"\n", 2)[2]
        items = json.loads((await proxy.forward(exchange)).body)["items"]
        return web.json_response({"items": [{"create": {"status": 429, "error": REJECTED}}, *items]})

    proxy.intercept = reject_the_first
    await written(store.scope("a"), put("a"), put("b"))
    assert await scanned(store.scope("a")) == ["a", "b"]


async def test_concurrent_calls_share_requests_and_a_refused_document_fails_only_its_own(proxy, store):
    paths = []

    async def record(exchange):
        paths.append(exchange.path.partition("?")[0].rpartition("/")[2])
        return await proxy.forward(exchange)

    async def work(name):
        await written(store.scope(name), put(name))
        return list(await store.scope(name).get("message", [name]))

    proxy.intercept = record
    names = [str(number) for number in range(200)]
    too_long = store.scope("a").write([put("a", tags=["secret" * 10_000])])
    error, *results = await asyncio.gather(too_long, *map(work, names), return_exceptions=True)
    assert results == [[name] for name in names]
    assert paths == ["_bulk", "_refresh", "_mget"]
    assert isinstance(error, InvalidInput)
    assert "secret" not in str(error)


async def test_a_sweep_removes_a_document_that_is_replaced_under_it(proxy, store, opened, opensearch_url):
    other = (await opened(opensearch_url)).scope("a")
    [token] = await other.write([put("a")])

    async def replace_first(exchange):
        if "_bulk" in exchange.path:
            proxy.intercept = None
            await other.write([put("a", token, text="edited")])
        return await proxy.forward(exchange)

    proxy.intercept = replace_first
    await store.scope("a").sweep(MESSAGES)
    assert await other.get("message", ["a"]) == {}


@pytest.mark.parametrize("status", [400, 413])
async def test_an_unknown_refusal_is_the_senders_only_while_other_writes_are_taken(proxy, store, status):
    async def refuse_one(exchange):
        return (
            refusal(status, "novel_exception") if b"odd" in exchange.body else await proxy.forward(exchange)
        )

    proxy.intercept = refuse_one
    writes = [store.scope(name).write([put("a", text=name)]) for name in ("one", "two", "odd", "four")]
    one, two, odd, four = await asyncio.gather(*writes, return_exceptions=True)
    assert isinstance(odd, InvalidInput)
    assert all(token for (token,) in (one, two, four))

    proxy.status = status
    for attempt in store.scope("a").write([put("a")]), scanned(store.scope("a")), store.check_writes():
        with pytest.raises(Unavailable, match=rf"refused the request \({status}"):
            await attempt


async def test_sweeps_scans_and_counts_do_not_read_a_replica_that_lags(proxy, store):
    async def stale_replica(exchange):
        if "_msearch" in exchange.path and b'"preference":"_primary"' not in exchange.body:
            exchange.body = exchange.body.replace(b'{"scope":"a"}', b'{"scope":"nothing yet"}')
        return await proxy.forward(exchange)

    proxy.intercept = stale_replica
    scope = store.scope("a")
    await written(scope, put("a"))
    assert (await found(scope), await scanned(scope), await scope.count([MESSAGES])) == ([], ["a"], [1])
    await scope.sweep(MESSAGES)
    assert await scope.get("message", ["a"]) == {}
