"""The messages around one: its exchange if it is part of one, and otherwise its neighbours in its thread."""

import asyncio
from collections.abc import Sequence

from backscroll.recall.rank.exchanges import Speakers
from backscroll.store import rank_features, tags
from backscroll.store.collection import Collection
from backscroll.store.rank_features import RankFeatures
from backscroll.store.records import MessageRecord

# How far to look on each side, in a channel where conversations interleave.
NEARBY_MESSAGES = 40


async def surrounding(records: Collection, message: MessageRecord, around: int) -> list[MessageRecord]:
    """In the order said, with the message itself and up to `around` others on each side."""
    if not around or message.remembered:
        return [message]
    own, thread = rank_features.of_message(message), tags.thread(message.session_id, message.thread_id)
    earlier, later, replies, parents = await asyncio.gather(
        records.scan(MessageRecord, thread, before=message.position, limit=NEARBY_MESSAGES, descending=True),
        records.scan(MessageRecord, thread, after=message.position, limit=NEARBY_MESSAGES),
        records.scan(MessageRecord, tags.answers(message.id), after=message.position, limit=around),
        records.get(MessageRecord, [own["parent"]] if "parent" in own else []),
    )
    nearby = [*reversed(earlier), message, *later]
    linked = [*replies, *(p for p in parents.values() if not p.deleted and p.position < message.position)]
    # A thread is one conversation, however many take part.
    exchange = nearby if message.thread_id else _exchange(own, nearby)
    if not linked and all(other.author == message.author for other in exchange):
        exchange = nearby

    # What the platform links comes first, and then what is nearest.
    before = [m for m in (*linked, *reversed(exchange)) if m.position < message.position]
    after = [m for m in (*linked, *exchange) if m.position > message.position]
    chosen = [m for side in (before, after) for m in list({m.id: m for m in side}.values())[:around]]
    return sorted([message, *chosen], key=lambda m: m.position)


def _exchange(own: RankFeatures, nearby: Sequence[MessageRecord]) -> Sequence[MessageRecord]:
    features = [rank_features.of_message(message) for message in nearby]
    speakers = Speakers(features)
    if "name" not in own or not speakers.is_crowded(own):
        return nearby
    people = {own["name"], *speakers.addressed_by(own)}
    exchange = []
    # Whether each speaker's last addressed line was in the exchange. Their next lines go on from it.
    taking_part = dict.fromkeys(people, True)
    for message, other in zip(nearby, features, strict=True):
        name = other.get("name", 0)
        if addressees := speakers.addressed_by(other):
            taking_part[name] = bool(addressees & people) or (name in people and len(people) == 1)
        if taking_part.get(name):
            exchange.append(message)
    return exchange
