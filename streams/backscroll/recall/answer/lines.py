"""What a model may be shown: the best hits, and the rest of their exchanges, each with a priority."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

from backscroll.language.matching import QueryTerms
from backscroll.model.memory import Candidate
from backscroll.model.requests import Recall
from backscroll.recall.rank.candidates import to_candidate
from backscroll.recall.rank.exchanges import Speakers
from backscroll.recall.rank.fusion import ChannelRanks, FusedHit
from backscroll.recall.rank.loading import LoadedHit
from backscroll.recall.rank.validity import replaced_words, without_replaced
from backscroll.recall.search.exchanges import Around, search_around
from backscroll.store.collection import Collection
from backscroll.store.interface import Hit
from backscroll.store.rank_features import RankFeatures
from backscroll.store.records import MemoryRecord, MessageRecord

HITS = 50
"""More than fit in the default budget."""
EXPANDED_HITS = 12
# A message this short seldom makes sense without the one before it.
SHORT_CHARACTERS = 80

# A hit's priority is 1 / its rank. The messages around it get these shares of that.
PROMPTED = 0.99
REPLY = 0.3
NEIGHBOUR = 0.1
# What is left of a share after each further message.
KEPT = 0.8


@dataclass(frozen=True)
class Line:
    """A message or a memory, and the candidate that stands for it if it is cited."""

    candidate: Candidate
    record: MemoryRecord | MessageRecord
    text: str
    priority: float
    message_id: str
    """Its own, or that of the source that a memory was found by."""
    answers: str | None = None
    """The message that it is a reply to."""
    beside: str | None = None
    """Another message of its exchange."""


class _Link(NamedTuple):
    id: str
    share: float
    answers: str | None = None


async def gather_lines(
    records: Collection, request: Recall, ranked: Sequence[tuple[LoadedHit, float]], query_terms: QueryTerms
) -> list[Line]:
    """Highest priority first. All is read through `records`, so its filter holds for the exchanges too."""
    speakers = Speakers(hit.fused.features for hit, _ in ranked)
    best = {hit.fused.id: hit.fused for hit, _ in ranked[:EXPANDED_HITS]}
    anchors = {id: f.features for id, f in best.items() if _is_in_a_crowd(f.features, speakers)}
    following, around = await search_around(records, request, list(best), anchors)
    links = [
        [*_before(hit.fused, around, speakers), *_after(hit.fused, following, around, speakers)]
        for hit, _ in ranked
    ]
    ids = [hit.fused.id for hit, _ in ranked if _is_an_extract(hit)]
    messages = await _readable(records, request, [*ids, *(link.id for own in links for link in own)])

    lines = []
    for rank, ((hit, score), own) in enumerate(zip(ranked, links, strict=True), 1):
        fused, record, text = hit.fused, hit.record, hit.text
        if _is_an_extract(hit) and fused.id in messages:
            record, text = messages[fused.id], query_terms.excerpt(messages[fused.id].visible)
        beside = _continued(fused.features, speakers)
        lines.append(
            Line(
                to_candidate(hit, score, relevant=True),
                record,
                text,
                1 / rank,
                fused.id,
                fused.answers,
                beside,
            )
        )
        for link in own:
            if message := messages.get(link.id):
                text = query_terms.excerpt(message.visible)
                # Nothing found it, so it has the score of the hit that brought it.
                unranked = FusedHit(link.id, fused.features, ChannelRanks())
                candidate = to_candidate(
                    LoadedHit(unranked, message, ChannelRanks(), text, frozenset()), score, relevant=True
                )
                lines.append(
                    Line(candidate, message, text, link.share / rank, link.id, link.answers, fused.id)
                )
    return sorted(lines, key=lambda line: -line.priority)


def _before(hit: FusedHit, around: Mapping[str, Around], speakers: Speakers) -> Iterator[_Link]:
    is_short = hit.features["size"] < SHORT_CHARACTERS
    if prompt := hit.answers or hit.features.get("parent"):
        yield _Link(prompt, PROMPTED if is_short else REPLY)
    elif previous := _continued(hit.features, speakers):
        yield _Link(previous, PROMPTED if is_short else NEIGHBOUR)
    if hit.id in around:
        for distance, other in enumerate(around[hit.id].before):
            yield _Link(other.id, (REPLY if is_short else NEIGHBOUR) * KEPT**distance)


def _after(
    hit: FusedHit, following: Sequence[Hit], around: Mapping[str, Around], speakers: Speakers
) -> Iterator[_Link]:
    asks, name = hit.features.get("asks"), hit.features.get("name")
    linked = [other for other in following if other.features.get("parent") == hit.id]
    for distance, other in enumerate(linked):
        yield _Link(other.id, REPLY * KEPT**distance, hit.id)
    for other in following:
        features = cast(RankFeatures, other.features)
        if hit.id not in (follows := features.get("follows", ())):
            continue
        distance = follows.index(hit.id)
        # In a crowd, only a line that is addressed to nobody may be meant for the one before it.
        if not speakers.is_crowded(features) or not speakers.addressed_by(features):
            replies = asks and not distance and (name is None or features.get("name") != name)
            yield _Link(
                other.id, (REPLY if replies else NEIGHBOUR) * KEPT**distance, hit.id if replies else None
            )
    if hit.id in around:
        last = hit.id
        for distance, other in enumerate(around[hit.id].after):
            is_own = other.features.get("name") == name
            replies = not is_own and name in other.features.get("to", ())
            if is_own or replies:
                yield _Link(other.id, REPLY * KEPT**distance, last if replies else None)
            last = other.id if is_own else last


def _is_in_a_crowd(features: RankFeatures, speakers: Speakers) -> bool:
    return "name" in features and speakers.is_crowded(features)


def _continued(features: RankFeatures, speakers: Speakers) -> str | None:
    """The message just before, where conversations do not interleave."""
    return None if speakers.is_crowded(features) else next(iter(features.get("follows", ())), None)


def _is_an_extract(hit: LoadedHit) -> bool:
    """A rule's memory is a sentence of one message, which says more when it is whole."""
    record = hit.record
    return (
        isinstance(record, MemoryRecord)
        and hit.status == "current"
        and not record.questions
        and len(record.sources) == 1
    )


async def _readable(records: Collection, request: Recall, ids: Sequence[str]) -> dict[str, MessageRecord]:
    """What had been said in the conversation, without the sentences that no longer hold."""
    ids = list(dict.fromkeys(ids))
    if not ids:
        return {}
    messages, replaced = await asyncio.gather(
        records.get(MessageRecord, ids), replaced_words(records, ids, request)
    )
    said = (
        without_replaced(message, replaced.get(id, ()))
        for id, message in messages.items()
        if not (message.deleted or message.remembered)
        and message.role in ("user", "assistant")
        and (request.as_of is None or message.said <= request.as_of)
    )
    return {message.id: message for message in said if message.visible}
