"""Recall from end to end: analyse, retrieve, answer. Whatever the model fails to do is done without it."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime

from backscroll.inference.chat import ChatModel
from backscroll.inference.embedder import SearchEmbedder
from backscroll.inference.errors import ModelDown
from backscroll.language.catching_up import period_asked_about
from backscroll.language.masking import masker
from backscroll.language.matching import QueryTerms
from backscroll.model.memory import Candidate
from backscroll.model.requests import Recall
from backscroll.model.results import RecallResult
from backscroll.recall.answer.lines import HITS, gather_lines
from backscroll.recall.answer.quote import Answer, quote
from backscroll.recall.answer.synthesis import Synthesis, synthesise
from backscroll.recall.attempts import ANALYSIS_ENDS, SYNTHESIS_ENDS, Attempts
from backscroll.recall.catch_up.report import period_answer
from backscroll.recall.rank.cues import Cues
from backscroll.recall.rank.loading import LoadedHit
from backscroll.recall.retrieval import Question, prepare, present, rank
from backscroll.recall.search.analysis import analyse_lexically
from backscroll.recall.search.model_analysis import analyse
from backscroll.settings import Settings
from backscroll.store.collection import Collection


async def recall(
    records: Collection, request: Recall, embedder: SearchEmbedder, chat: ChatModel | None, settings: Settings
) -> RecallResult:
    request = request.model_copy(update={"query": masker(settings.mask)(request.query)})
    today = request.reference_date or request.as_of or datetime.now(UTC)
    model = Attempts(chat if request.use_model else None, settings.recall_timeout)
    if period := period_asked_about(request.query, today):
        return await period_answer(records, request, period, today, model, settings)
    lexical = analyse_lexically(request.query, today)

    analysing = asyncio.create_task(
        model.attempt("search", ANALYSIS_ENDS, lambda chat: analyse(chat, request.query, today, lexical))
    )
    # The model reads as much as its budget holds, whatever is returned.
    wanted = max(request.limit, HITS) if request.answer and request.use_model and chat else request.limit

    async def search(embedder: SearchEmbedder | None) -> tuple[Question, list[tuple[LoadedHit, float]], Cues]:
        question = await prepare(records, request, embedder)
        return question, *await rank(records, question, await analysing or lexical, embedder, wanted)

    by_text = None
    try:
        question, ranked, cues = await search(embedder)
    except ModelDown as error:
        by_text = f"The embedder could not be used, so the search was by text alone. {error}"
        question, ranked, cues = await search(None)
    finally:
        analysing.cancel()
    analysis = analysing.result() or lexical
    evidence = present(ranked[: request.limit], cues)

    candidates = [item.candidate for item in evidence]

    async def write(chat: ChatModel) -> Synthesis:
        query_terms = QueryTerms(question.subject_terms(analysis.terms))
        lines = await gather_lines(records, request, ranked, query_terms)
        return await synthesise(chat, request, analysis, lines, today, settings.answer_tokens)

    answer = Answer()
    if request.answer and evidence:
        if written := await model.attempt("answer", SYNTHESIS_ENDS, write):
            cited = written.cited[: request.limit]
            candidates = _with_cited(candidates, cited, request.limit)
            answer = Answer(written.text, tuple(candidate.id for candidate in cited))
        else:
            answer = quote(request, lexical, evidence, today)
    return RecallResult(
        answer=answer.text,
        count=len(candidates),
        candidates=candidates,
        citations=list(answer.citations),
        notice=". ".join(filter(None, [by_text, model.notice])) or None,
    )


def _with_cited(best: Sequence[Candidate], cited: Sequence[Candidate], limit: int) -> list[Candidate]:
    """The model reads more than is returned, so what it cites displaces the weakest of the rest."""
    needed = {candidate.id for candidate in cited}
    spare = [candidate.id for candidate in best if candidate.id not in needed][: limit - len(needed)]
    by_id = {candidate.id: candidate for candidate in (*best, *cited)}
    kept = [candidate for id, candidate in by_id.items() if id in needed or id in spare]
    return sorted(kept, key=lambda candidate: -candidate.score)
