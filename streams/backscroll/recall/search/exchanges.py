"""The second search: the messages around the best hits, which may share no word with the question."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from backscroll.model.clock import sortable
from backscroll.model.requests import Recall
from backscroll.recall.search.channels import depth, horizon
from backscroll.store import tags
from backscroll.store.collection import Collection
from backscroll.store.interface import Hit, Search, Where
from backscroll.store.rank_features import RankFeatures, party_tag

# Counted among what the hit's people said or were told, so other talk in between costs nothing.
MESSAGES_BEFORE = 3
MESSAGES_AFTER = 12
# Sorts after any id, which is what ends a position.
_PAST_ANY_ID = "g"


class Around(NamedTuple):
    """What a hit's author and addressees said or were told, nearest first."""

    before: Sequence[Hit]
    after: Sequence[Hit]


async def search_around(
    records: Collection, request: Recall, ids: Sequence[str], anchors: Mapping[str, RankFeatures]
) -> tuple[list[Hit], dict[str, Around]]:
    """The messages that follow or reply to any of `ids`, and what is around each anchor."""
    if not ids:
        return [], {}
    until = horizon(request)
    searches = [
        Search(Where("message", [[*map(tag, ids)]], before=until), depth(request), oldest_first=True)
        for tag in (tags.follows, tags.answers)
    ]
    for anchor in anchors.values():
        people = [[party_tag(anchor, name) for name in (anchor["name"], *anchor.get("to", ()))]]
        position = sortable(anchor["at"]) + anchor["arrival"]
        searches += [
            Search(Where("message", people, before=position), MESSAGES_BEFORE),
            Search(
                Where("message", people, position + _PAST_ANY_ID, until), MESSAGES_AFTER, oldest_first=True
            ),
        ]
    following, replies, *sides = await records.scope.search(searches)
    return following + replies, dict(zip(anchors, map(Around, sides[::2], sides[1::2]), strict=True))
