"""The stored memories that a new one may restate or replace."""

from collections.abc import Sequence
from contextlib import suppress

from backscroll.inference.embedder import Embedder, Vectors
from backscroll.language.terms import query_terms
from backscroll.memories.context import ProfileContext
from backscroll.model.errors import Unavailable
from backscroll.pipeline.embed import embed
from backscroll.store import tags
from backscroll.store.interface import Search, Where
from backscroll.store.records import MemoryRecord

NEAREST_BY_TERMS = 2
NEAREST_BY_VECTOR = 3
_LEAST_COSINE = 0.35

_LIVE = (tags.status("current"), tags.status("superseded"))


async def nearest(
    profile: ProfileContext, embedder: Embedder, texts: Sequence[str]
) -> list[list[MemoryRecord]]:
    """For each text, the nearest memories by meaning and by words."""
    await profile.catch_up()
    where = Where("memory", [_LIVE])
    if not (await profile.records.scope.count([where]))[0]:
        return [[] for _ in texts]
    searches = [Search(where, NEAREST_BY_TERMS, terms=query_terms(text)) for text in texts]
    # Words alone will do while the embedder is down.
    with suppress(Unavailable):
        vectors = await _vectors(profile, embedder, texts)
        searches += [Search(where, NEAREST_BY_VECTOR, vector=vector) for vector in vectors]
    hits = await profile.records.scope.search(searches)
    ids = [[hit.id for hit in found] for found in hits[: len(texts)]]
    for own, found in zip(ids, hits[len(texts) :], strict=False):
        own[:0] = [hit.id for hit in found if hit.score >= _LEAST_COSINE]
    memories = await profile.records.get(MemoryRecord, (id for own in ids for id in own))
    return [[memories[id] for id in dict.fromkeys(own) if id in memories] for own in ids]


async def _vectors(profile: ProfileContext, embedder: Embedder, texts: Sequence[str]) -> Vectors:
    # In a backfill, the memories of the chunk before are the likeliest to matter and have no vectors yet.
    if due := await profile.records.scan(MemoryRecord, tags.DUE_EMBED, descending=True):
        await embed(profile, embedder, due)
        await profile.catch_up()
    return await embedder.embed(texts)


async def with_claims(profile: ProfileContext, claims: Sequence[str]) -> list[MemoryRecord]:
    """Forgotten ones too: their chain is where the claim belongs if it is made again."""
    return await profile.records.scan(MemoryRecord, [tags.claim(claim) for claim in claims]) if claims else []


async def with_topics(profile: ProfileContext, topics: Sequence[str]) -> list[MemoryRecord]:
    """Current ones, latest first."""
    wanted = [tags.topic(topic) for topic in topics]
    if not wanted:
        return []
    found = await profile.records.scan(MemoryRecord, tags.status("current"), wanted, descending=True)
    # A key without a speaker's tag also finds those with one.
    return [memory for memory in found if memory.topic in topics]
