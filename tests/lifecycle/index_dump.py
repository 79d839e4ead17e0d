"""An OpenSearch index as a file: its definition on the first line, and then a bulk request."""

import gzip
import json

import httpx

_SETTINGS_OF_ONE_INDEX = ("uuid", "version", "creation_date", "provided_name")
_MOST_DOCUMENTS = 10_000


def _request(method, url, **options):
    return httpx.request(method, url, timeout=60, trust_env=False, **options).raise_for_status().json()


def dump(url, prefix, path):
    index = f"{url}/{prefix}-store"
    [definition] = _request("GET", index).values()
    for name in _SETTINGS_OF_ONE_INDEX:
        del definition["settings"]["index"][name]
    definition["aliases"] = [alias.removeprefix(prefix) for alias in definition["aliases"]]
    _request("POST", f"{index}/_refresh")
    lines = [definition]
    for hit in _request("GET", f"{index}/_search?size={_MOST_DOCUMENTS}")["hits"]["hits"]:
        lines += [{"create": {"_id": hit["_id"], "routing": hit["_routing"]}}, hit["_source"]]
    path.write_bytes(gzip.compress("".join(f"{json.dumps(line)}\n" for line in lines).encode(), mtime=0))


def load(url, prefix, path):
    index = f"{url}/{prefix}-store"
    first, _, documents = gzip.decompress(path.read_bytes()).partition(b"\n")
    definition = json.loads(first)
    _request("PUT", index, json=definition | {"aliases": {prefix + a: {} for a in definition["aliases"]}})
    headers = {"content-type": "application/x-ndjson"}
    assert not _request("POST", f"{index}/_bulk?refresh=true", content=documents, headers=headers)["errors"]
