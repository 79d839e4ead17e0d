"""A period's report as Markdown, for `summary` and for `recall`."""

from collections.abc import Sequence
from datetime import datetime, time

from backscroll.language.dates.periods import Period
from backscroll.language.sentences import summarise
from backscroll.model.clock import AHEAD_MS, now_ms, offset_minutes, to_ms
from backscroll.model.filters import Filter
from backscroll.model.limits import EXCERPT_BYTES
from backscroll.model.memory import Candidate
from backscroll.model.requests import Recall, ResponseLength
from backscroll.model.results import RecallResult
from backscroll.recall.attempts import SYNTHESIS_ENDS, Attempts
from backscroll.recall.catch_up.happenings import Happening, Kind, Stretch, happenings
from backscroll.recall.catch_up.points import Point, by_weight, quoted_points, written_points
from backscroll.recall.markdown import LINE_CHARACTERS, Section, fitted, line
from backscroll.settings import Settings
from backscroll.store.collection import Collection
from backscroll.store.records import MemoryRecord

HEADINGS: dict[Kind, str] = {
    "decision": "Decisions",
    "change": "Changes",
    "question": "Open Questions",
    "event": "Events",
    "task": "Tasks",
    "fact": "Other News",
    "message": "Also Said",
}
ANSWER_CHARACTERS: dict[ResponseLength, int] = {"short": 800, "medium": 2500, "long": 8000}
PLAIN_MESSAGES = 10
AUTHORS = 3


async def period_summary(
    records: Collection, where: Filter, budget: int, model: Attempts, settings: Settings
) -> str:
    """`records` is not limited to the period: it takes what came before to tell a change."""
    assert where.since
    end = to_ms(where.until) if where.until else now_ms() + AHEAD_MS
    stretch = Stretch(to_ms(where.since), end, known_until=end)
    found = by_weight(await happenings(records, stretch, sees_replies=where.authors is None))
    return _markdown(await _points(found, model, None, settings), budget)[0]


async def period_answer(
    records: Collection, request: Recall, period: Period, today: datetime, model: Attempts, settings: Settings
) -> RecallResult:
    """The period's days are the asker's, by the offset of `today`."""
    start = to_ms(datetime.combine(period.first, time.min, today.tzinfo))
    end = to_ms(datetime.combine(period.last, time.max, today.tzinfo))
    known = to_ms(request.as_of) if request.as_of else now_ms() + AHEAD_MS
    stretch = Stretch(start, min(end, known), known, offset_minutes(today))
    sees_replies = request.where is None or request.where.authors is None
    found = by_weight(await happenings(records, stretch, sees_replies=sees_replies))

    points = await _points(found, model, request.query, settings) if request.answer else []
    answer, cited = _markdown(points, ANSWER_CHARACTERS[request.response_length])
    best = sorted(found, key=lambda happening: happening.record.id not in cited)[: request.limit]
    return RecallResult(
        answer=answer,
        count=len(best),
        candidates=[_candidate(happening, rank) for rank, happening in enumerate(best, 1)],
        citations=[happening.record.id for happening in best if happening.record.id in cited],
        notice=model.notice,
    )


async def _points(
    found: Sequence[Happening], model: Attempts, question: str | None, settings: Settings
) -> list[Point]:
    if not found:
        return []
    written = await model.attempt(
        "report", SYNTHESIS_ENDS, lambda chat: written_points(chat, found, question, settings)
    )
    noted = sum(happening.kind != "message" for happening in found)
    return written or quoted_points(found[: noted + PLAIN_MESSAGES])


def _markdown(points: Sequence[Point], budget: int) -> tuple[str, set[str]]:
    """At most `budget` characters, with the ids of what they rest on."""
    width = min(LINE_CHARACTERS, budget // 2)
    by_kind = [[point for point in points if point.kind == kind] for kind in HEADINGS]
    sections = [
        Section(heading, [line(f"- {_attribution(point)}: {point.text}", width) for point in own])
        for heading, own in zip(HEADINGS.values(), by_kind, strict=True)
    ]
    blocks, cited = [], set()
    for section, own, lines in zip(sections, by_kind, fitted(sections, budget), strict=True):
        kept = sorted(zip(own, lines, strict=False), key=lambda pair: pair[0].grounds[0].origin.order)
        blocks += ["\n".join([f"## {section.heading}", *(text for _, text in kept)])] if kept else []
        cited |= {happening.record.id for point, _ in kept for happening in point.grounds}
    return "\n\n".join(blocks), cited


def _attribution(point: Point) -> str:
    first = point.grounds[0].origin
    authors = [*dict.fromkeys(filter(None, (happening.origin.author for happening in point.grounds)))]
    parts = [str(first.said.date()), ", ".join(authors[:AUTHORS]), f"in {first.session_id}"]
    if all(happening.is_replaced for happening in point.grounds):
        parts.append("(since replaced)")
    return " ".join(filter(None, parts))


def _candidate(happening: Happening, rank: int) -> Candidate:
    record = happening.record
    is_memory = isinstance(record, MemoryRecord)
    return Candidate(
        id=record.id,
        kind="memory" if is_memory else "message",
        summary=record.summary if isinstance(record, MemoryRecord) else summarise(happening.text),
        content=happening.text[:EXCERPT_BYTES],
        session_id=happening.origin.session_id,
        score=round(1 / rank, 3),
        channels={"period": rank},
        relevant=True,
        status="superseded" if happening.is_replaced else "current",
        sources=[happening.origin.source()],
    )
