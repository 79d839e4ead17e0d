"""Puts readings in their final order, and presents each as a candidate."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from backscroll.language.folding import fold
from backscroll.language.matching import Wanted
from backscroll.model.memory import Candidate, Source
from backscroll.pipeline.extract.by_rules import SUMMARY_CHARACTERS, summarise
from backscroll.recall.rank.loading import Reading
from backscroll.recall.search.question import Question
from backscroll.recall.weights import WEIGHTS
from backscroll.store.records import MemoryRecord

SOURCES_SHOWN = 3
_JUST_BELOW = 0.01
_DIGITS = 4


def read_words(readings: Sequence[Reading], question: Question, wanted: Wanted) -> None:
    """Adds the signals that need the text."""
    holders = Counter(stem for reading in readings for stem in reading.held)
    # A term that most of the best leads hold does little to tell them apart.
    rarity = {stem: math.log(1 + len(readings) / (holders[stem] or 1)) for stem in wanted.stems}
    total = sum(rarity.values()) or 1
    for reading in readings:
        signals = reading.lead.signals
        signals["coverage"] = sum(rarity[stem] for stem in reading.held) / total
        if reading.status != "current":
            signals["outdated"] = 1
        if question.speakers and not signals.get("named") and _speaks_of(reading.text, question):
            signals["named"] = 1
            # The speaker channel could not find it, though it is as much about them.
            signals["mention"] = reading.lead.strengths.get("message_vector", 0)


def _speaks_of(text: str, question: Question) -> bool:
    """Whether it tells of the person, and does not just address them."""
    name = re.escape(" ".join(question.speakers[0]))
    return re.search(rf"{name}(?<![a-z0-9]{name})(?:'s\b| \w|[\u4e00-\u9fff])", fold(text)) is not None


def ranked(readings: Sequence[Reading]) -> Iterator[tuple[Reading, float]]:
    """Best first, and among equals the latest, leaving out what a better one has said."""
    scored = [(reading, reading.lead.score) for reading in readings]
    current = {chain: score for r, score in scored if r.status == "current" for chain in r.chains}
    for index, (reading, score) in enumerate(scored):
        if reading.status == "superseded":
            successors = [current[chain] - _JUST_BELOW for chain in reading.chains if chain in current]
            score = min([score, *successors])
        scored[index] = reading, round(score, _DIGITS)
    scored.sort(key=lambda pair: (pair[1], pair[0].record.position), reverse=True)

    cited: dict[str, frozenset[str]] = {}
    for reading in readings:
        if isinstance(reading.record, MemoryRecord):
            cited |= {s.id: reading.held for s in reading.record.sources if reading.held}
    for reading, score in scored:
        restates = reading.record.id in cited and reading.held <= cited[reading.record.id]
        if not restates:
            yield reading, score


def present(reading: Reading, score: float) -> Candidate:
    lead, record = reading.lead, reading.record
    is_memory = isinstance(record, MemoryRecord)
    channels = dict(lead.message.ranks)
    for memory in lead.memories.values():
        channels |= {name: min(rank, channels.get(name, rank)) for name, rank in memory.ranks.items()}
    moved = {name: round(WEIGHTS[name] * value, 2) for name, value in lead.signals.items()}
    sources = _sources(reading)
    return Candidate(
        id=record.id,
        kind="memory" if is_memory else "message",
        summary=record.summary if isinstance(record, MemoryRecord) else _one_line(reading.text),
        content=reading.text,
        session_id=sources[0].session_id,
        score=score,
        channels=channels,
        signals={name: amount for name, amount in moved.items() if amount},
        status=reading.status,
        sources=sources,
    )


def _one_line(text: str) -> str:
    # Shortening is slow, and most messages need none.
    return " ".join(text.split()) if len(text) <= SUMMARY_CHARACTERS else summarise(text)


def _sources(reading: Reading) -> list[Source]:
    """Of a memory's: the one that dates it, the one that matched, and then the latest."""
    if not isinstance(reading.record, MemoryRecord):
        return [reading.record.source()]
    opening, *others = reading.record.sources
    others.sort(key=lambda source: (source.id == reading.lead.id, source.order), reverse=True)
    return [source.source() for source in (opening, *others[: SOURCES_SHOWN - 1])]
