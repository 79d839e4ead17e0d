"""Short ways to make documents and to read results."""

import json

import numpy as np

from backscroll.store.interface import Document, Put, Search, Where

MESSAGES = Where("message")


def document(id, *, kind="message", text="", **fields):
    body = json.dumps({"id": id, "text": text}, ensure_ascii=False)
    return Document(kind, id, **{"body": body, "position": id, "terms": text} | fields)


def put(id, expected=None, vectors=None, **fields):
    return Put(document(id, **fields), expected, vectors)


def unit(*rows):
    vectors = np.array(rows, np.float32)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


async def written(scope, *writes):
    tokens = await scope.write(writes)
    assert None not in tokens
    await scope.refresh()
    return tokens


async def scanned(scope, where=MESSAGES, limit=100, **options):
    return [json.loads(stored.body)["id"] for stored in await scope.scan(where, limit, **options)]


async def found(scope, where=MESSAGES, limit=100, **query):
    [hits] = await scope.search([Search(where, limit, **query)])
    return [hit.id for hit in hits]
