"""Who is talking to whom: each good hit lends weight to the rest of its exchange.

Links are worked out for each question, from what each message says of itself. So they do not depend on the
order in which messages arrived, and nothing of an edited or deleted message stays behind in another.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from backscroll.recall.rank.fusion import FusedHit, fused_for, shares_of_best
from backscroll.recall.search.exchanges import Around
from backscroll.store.rank_features import RankFeatures

# With more speakers than this, conversations interleave, and the next line is often about something else.
DIALOGUE_SPEAKERS = 2
BUSY_SPEAKERS = 10
# Any question is somewhat like any other, so a hit lends its share of the best match to this power.
SHARPNESS = 3
# What is left of a hit's weight after each further message of its exchange, and for each one before it.
KEPT_AFTER = 0.88
KEPT_BEFORE = 0.6
# It also fades with time, though only so far: in a quiet channel the answer may come tomorrow.
FADE_MS = 20 * 60_000
KEPT_LATE = 0.4
# A hit that is addressed to someone is more often an answer than a question.
KEPT_IF_ADDRESSED = 0.4
# Thanks of this length usually say what worked. A bare "thanks!" does not.
OUTCOME_CHARACTERS = 40


class Speakers:
    """Who speaks in each session, as far as these messages show."""

    def __init__(self, messages: Iterable[RankFeatures]) -> None:
        self._names: defaultdict[str, set[int]] = defaultdict(set)
        for message in messages:
            if "name" in message:
                self._names[message["session"]].add(message["name"])

    def is_crowded(self, message: RankFeatures) -> bool:
        return len(self._names[message["session"]]) > DIALOGUE_SPEAKERS

    def crowding(self, message: RankFeatures) -> float:
        """From 0 in a dialogue to 1 in a busy channel."""
        others = len(self._names[message["session"]]) - DIALOGUE_SPEAKERS
        return min(max(others / (BUSY_SPEAKERS - DIALOGUE_SPEAKERS), 0), 1)

    def addressed_by(self, message: RankFeatures) -> set[int]:
        names = set(message.get("to", ())) - {message.get("name", 0)}
        return names if message.get("directed") else names & self._names[message["session"]]


def add_exchange_signals(hits: dict[str, FusedHit], around: Mapping[str, Around]) -> None:
    sides = {id: [[fused_for(hits, h.id, h) for h in side] for side in found] for id, found in around.items()}
    speakers = Speakers(hit.features for hit in hits.values())
    shares = shares_of_best(hits)
    for hit in hits.values():
        if "to" in hit.features and speakers.is_crowded(hit.features):
            hit.addressees = speakers.addressed_by(hit.features)
    # The best last, so that it has the last word on what a reply answers.
    for id, (before, after) in reversed(sides.items()):
        _lend_before(hits[id], shares[id] ** SHARPNESS, before)
        _lend_after(hits[id], shares[id] ** SHARPNESS, after)
    _lend_to_linked(hits, shares)
    _lend_to_neighbours(hits, shares, speakers)
    for id, hit in hits.items():
        if "follow_up" in hit.signals:
            # Among few speakers, a shared author says little. And two good hits would only swap ranks.
            hit.signals["follow_up"] *= speakers.crowding(hit.features) * (1 - shares[id] ** SHARPNESS)
        if hit.answers and hits[hit.answers].features.get("bare") and "reply" in hit.signals:
            hit.signals["answer"] = shares[hit.answers] ** SHARPNESS


def _lend_before(anchor: FusedHit, weight: float, before: Sequence[FusedHit]) -> None:
    for distance, hit in enumerate(before):
        if _carries_on(hit, anchor):
            _raise(hit, "follow_up", weight * _fading(anchor, hit) * KEPT_BEFORE**distance)
        elif hit.features.get("name") in anchor.addressees:
            anchor.answers = anchor.answers or hit.id


def _lend_after(anchor: FusedHit, weight: float, after: Sequence[FusedHit]) -> None:
    advice: list[FusedHit] = []
    for distance, hit in enumerate(after):
        timely = weight * _fading(anchor, hit)
        if anchor.features["name"] in hit.addressees:
            _accumulate(hit, "addressed", timely * KEPT_AFTER**distance * _openness(anchor))
            hit.answers = anchor.id
            advice += [] if hit.features.get("asks") else [hit]
        elif _carries_on(hit, anchor):
            _raise(hit, "follow_up", timely * KEPT_AFTER**distance)
            if hit.features.get("thanks"):
                _raise(hit, "resolved", timely * min(hit.features["size"] / OUTCOME_CHARACTERS, 1))
                thanked = [reply for reply in advice if reply.features["name"] in hit.addressees]
                for fix in (thanked or advice)[-1:]:
                    _raise(fix, "resolved", timely)


def _lend_to_linked(hits: Mapping[str, FusedHit], shares: Mapping[str, float]) -> None:
    """Replies that the platform links to a message, and the messages of its thread."""
    replies: defaultdict[str, list[FusedHit]] = defaultdict(list)
    for hit in hits.values():
        if (parent := hit.features.get("parent", "")) in hits and parent != hit.id:
            replies[parent].append(hit)
    for id, own in replies.items():
        own.sort(key=lambda hit: (hit.features["at"], hit.features["arrival"]))
        for distance, hit in enumerate(own):
            _raise(hit, "addressed", shares[id] ** SHARPNESS * KEPT_AFTER**distance)
            _raise(hits[id], "neighbour", shares[hit.id])
            hit.answers = id


def _lend_to_neighbours(
    hits: Mapping[str, FusedHit], shares: Mapping[str, float], speakers: Speakers
) -> None:
    for id, hit in hits.items():
        for distance, earlier_id in enumerate(hit.features.get("follows", ()), 1):
            if not (earlier := hits.get(earlier_id)):
                continue
            if hit.addressees or (earlier.addressees and not _same_author(hit, earlier)):
                continue
            if distance == 1 and speakers.is_crowded(hit.features) and _same_author(hit, earlier):
                # The rest of one person's run of lines is addressed as its first was.
                _raise(hit, "addressed", earlier.signals.get("addressed", 0) * KEPT_BEFORE)
                hit.answers = hit.answers or earlier.answers
            if distance == 1:
                _raise(earlier, "neighbour", shares[id])
            if distance == 1 and earlier.features.get("asks") and not _same_author(hit, earlier):
                _raise(hit, "reply", shares[earlier_id])
                hit.answers = hit.answers or earlier_id
            else:
                _raise(hit, "neighbour", shares[earlier_id])


def _same_author(one: FusedHit, other: FusedHit) -> bool:
    return "name" in one.features and one.features["name"] == other.features.get("name")


def _carries_on(hit: FusedHit, anchor: FusedHit) -> bool:
    """By the same author, and not turned to somebody else."""
    turned = hit.addressees and anchor.addressees and hit.addressees.isdisjoint(anchor.addressees)
    return _same_author(hit, anchor) and not turned


def _openness(anchor: FusedHit) -> float:
    return KEPT_IF_ADDRESSED if anchor.addressees else 1


def _fading(anchor: FusedHit, hit: FusedHit) -> float:
    return KEPT_LATE + (1 - KEPT_LATE) * math.exp(-abs(hit.features["at"] - anchor.features["at"]) / FADE_MS)


def _raise(hit: FusedHit, signal: str, value: float) -> None:
    if value > hit.signals.get(signal, 0):
        hit.signals[signal] = value


def _accumulate(hit: FusedHit, signal: str, value: float) -> None:
    """Several hits of one exchange say more than one, though never more than 1."""
    hit.signals[signal] = 1 - (1 - hit.signals.get(signal, 0)) * (1 - value)
