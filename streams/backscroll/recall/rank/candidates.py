"""Puts hits in their final order, and presents each as a candidate."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from backscroll.language.folding import fold
from backscroll.language.matching import QueryTerms
from backscroll.language.sentences import SUMMARY_CHARACTERS, summarise
from backscroll.model.memory import Candidate, Source
from backscroll.recall.rank.loading import LoadedHit
from backscroll.recall.search.question import Question
from backscroll.recall.weights import WEIGHTS
from backscroll.rules.reports import report_share
from backscroll.store.records import MemoryRecord

SOURCES_SHOWN = 3
_JUST_BELOW = 0.01
_DIGITS = 4


def add_text_signals(hits: Sequence[LoadedHit], question: Question, query_terms: QueryTerms) -> None:
    """Adds the signals that need the text."""
    holders = Counter(stem for hit in hits for stem in hit.held)
    # A term that most of the best hits hold does little to tell them apart.
    rarity = {stem: math.log(1 + len(hits) / (holders[stem] or 1)) for stem in query_terms.stems}
    total = sum(rarity.values()) or 1
    held = {hit.fused.id: hit.held for hit in hits}
    for hit in hits:
        signals = hit.fused.signals
        signals["coverage"] = sum(rarity[stem] for stem in hit.held) / total
        # A short reply is found through the words of what it answers.
        before = hit.fused.answers or next(iter(hit.fused.features.get("follows", ())), "")
        signals["context"] = sum(rarity[stem] for stem in held.get(before, frozenset()) - hit.held) / total
        signals["report"] = report_share(hit.text)
        if hit.status != "current":
            signals["outdated"] = 1
        if question.speakers and not signals.get("named") and _speaks_of(hit.text, question):
            signals["named"] = 1


def _speaks_of(text: str, question: Question) -> bool:
    """Whether it tells of the person, and does not just address them."""
    name = re.escape(" ".join(question.speakers[0]))
    return re.search(rf"{name}(?<![a-z0-9]{name})(?:'s\b| \w|[\u4e00-\u9fff])", fold(text)) is not None


def ranked(hits: Sequence[LoadedHit]) -> Iterator[tuple[LoadedHit, float]]:
    """Best first, and among equals the latest, leaving out what a better one has said."""
    scored = [(hit, hit.fused.score) for hit in hits]
    current = {chain: score for r, score in scored if r.status == "current" for chain in r.chains}
    for index, (hit, score) in enumerate(scored):
        if hit.status == "superseded":
            successors = [current[chain] - _JUST_BELOW for chain in hit.chains if chain in current]
            score = min([score, *successors])
        scored[index] = hit, round(score, _DIGITS)
    scored.sort(key=lambda pair: (pair[1], pair[0].record.position), reverse=True)

    cited: dict[str, frozenset[str]] = {}
    for hit in hits:
        if isinstance(hit.record, MemoryRecord):
            cited |= {s.id: hit.held for s in hit.record.sources if hit.held}
    for hit, score in scored:
        restates = hit.record.id in cited and hit.held <= cited[hit.record.id]
        if not restates:
            yield hit, score


def to_candidate(hit: LoadedHit, score: float, *, relevant: bool) -> Candidate:
    fused, record = hit.fused, hit.record
    is_memory = isinstance(record, MemoryRecord)
    channels = dict(fused.message.ranks)
    for memory in fused.memories.values():
        channels |= {name: min(rank, channels.get(name, rank)) for name, rank in memory.ranks.items()}
    moved = {name: round(WEIGHTS[name] * value, 2) for name, value in fused.signals.items()}
    sources = _sources(hit)
    return Candidate(
        id=record.id,
        kind="memory" if is_memory else "message",
        summary=record.summary if isinstance(record, MemoryRecord) else _one_line(hit.text),
        content=hit.text,
        session_id=sources[0].session_id,
        score=score,
        channels=channels,
        signals={name: amount for name, amount in moved.items() if amount},
        relevant=relevant,
        status=hit.status,
        sources=sources,
    )


def _one_line(text: str) -> str:
    # Shortening is slow, and most messages need none.
    return " ".join(text.split()) if len(text) <= SUMMARY_CHARACTERS else summarise(text)


def _sources(hit: LoadedHit) -> list[Source]:
    """Of a memory's: the one that dates it, the one that matched, and then the latest."""
    if not isinstance(hit.record, MemoryRecord):
        return [hit.record.source()]
    opening, *others = hit.record.sources
    others.sort(key=lambda source: (source.id == hit.fused.id, source.order), reverse=True)
    return [source.source() for source in (opening, *others[: SOURCES_SHOWN - 1])]
