"""The searches that a question becomes, all sent at once."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time

from backscroll.inference.embedder import Embedder
from backscroll.model.clock import DAY_MS, sortable, to_ms
from backscroll.model.requests import Recall, ThinkingLevel
from backscroll.recall.search.analysis import Analysis
from backscroll.recall.search.question import Question
from backscroll.recall.weights import WEIGHTS
from backscroll.store import tags
from backscroll.store.collection import Collection
from backscroll.store.interface import Hit, Search, Where

DEPTH: dict[ThinkingLevel, int] = {"low": 50, "medium": 100, "high": 200}
MEMORY_CHANNELS = ("topic", "text", "vector", "hyde")
BY_WORDS = ("topic", "text", "message_text")
"""The channels that need no embedder."""
TOLD_WITHIN_DAYS = 8
"""People tell of a day during the week after it."""


def depth(request: Recall) -> int:
    return max(DEPTH[request.thinking_level], request.limit)


async def search_channels(
    records: Collection, question: Question, analysis: Analysis, embedder: Embedder | None
) -> dict[str, list[Hit]]:
    request, vector = question.request, question.vector
    limit, before = depth(request), horizon(request)
    messages, memories = Where("message", before=before), Where("memory", before=before)
    names = [tags.speaker(word) for name in question.speakers for word in name]
    searches = {
        "text": Search(memories, limit // 2, terms=analysis.terms),
        "vector": Search(memories, limit // 2, vector=vector),
        "message_text": Search(messages, limit, terms=question.subject_terms(analysis.terms)),
        "message_vector": Search(messages, limit, vector=vector),
        # Other people, or an assistant's long replies, may fill the other channels.
        "speaker": Search(Where("message", [names or tags.BY_PERSON], before=before), limit, vector=vector),
    }
    if analysis.topic_keys:
        keys = [tags.asked_as(key) for key in analysis.topic_keys]
        searches["topic"] = Search(Where("memory", [keys], before=before), limit // 2)
    if analysis.dates:
        searches["period"] = Search(_said_during(analysis.dates, before), limit, vector=vector)
    if analysis.hypothetical_answer and embedder:
        imagined = await embedder.embed_query(analysis.hypothetical_answer)
        searches["hyde"] = Search(memories, limit // 2, vector=imagined)
    if vector is None:
        searches = {name: search for name, search in searches.items() if name in BY_WORDS}
    searches = {name: search for name, search in searches.items() if WEIGHTS[name]}
    return dict(zip(searches, await records.scope.search(list(searches.values())), strict=True))


def horizon(request: Recall) -> str | None:
    """The position before which everything must have been said."""
    return sortable(to_ms(request.as_of) + 1) if request.as_of else None


def _said_during(periods: Sequence[tuple[date, date]], before: str | None) -> Where:
    first, last = min(first for first, _ in periods), max(last for _, last in periods)
    # A day more at each end, for the speaker's time zone.
    start = to_ms(datetime.combine(first, time(), UTC)) - DAY_MS
    end = sortable(to_ms(datetime.combine(last, time(), UTC)) + (TOLD_WITHIN_DAYS + 2) * DAY_MS)
    return Where("message", after=sortable(start), before=min(end, before or end))
