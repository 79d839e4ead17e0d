"""Recall from end to end: analyse, retrieve, answer. Whatever the model fails to do is done without it."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime

from backscroll.inference.chat import ChatModel
from backscroll.inference.embedder import Embedder
from backscroll.language.catching_up import period_asked_about
from backscroll.language.matching import QueryTerms
from backscroll.language.secrets import mask_secrets
from backscroll.model.memory import Candidate
from backscroll.model.requests import Recall
from backscroll.model.results import RecallResult
from backscroll.recall.answer.lines import HITS, gather_lines
from backscroll.recall.answer.quote import Answer, quote
from backscroll.recall.answer.synthesis import Synthesis, synthesise
from backscroll.recall.attempts import ANALYSIS_ENDS, SYNTHESIS_ENDS, Attempts
from backscroll.recall.catch_up.report import period_answer
from backscroll.recall.retrieval import prepare, present, rank
from backscroll.recall.search.analysis import analyse_lexically
from backscroll.recall.search.model_analysis import analyse
from backscroll.settings import Settings
from backscroll.store.collection import Collection


async def recall(
    records: Collection, request: Recall, embedder: Embedder, chat: ChatModel | None, settings: Settings
) -> RecallResult:
    request = request.model_copy(update={"query": mask_secrets(request.query)})
    today = request.reference_date or request.as_of or datetime.now(UTC)
    model = Attempts(chat if request.use_model else None, settings.recall_timeout)
    if period := period_asked_about(request.query, today):
        return await period_answer(records, request, period, today, model, settings.answer_tokens)
    lexical = analyse_lexically(request.query, today)

    analysing = asyncio.create_task(
        model.attempt("search", ANALYSIS_ENDS, lambda chat: analyse(chat, request.query, today, lexical))
    )
    try:
        question = await prepare(records, request, embedder)
        analysis = await analysing or lexical
    finally:
        analysing.cancel()
    # The model reads as much as its budget holds, whatever is returned.
    wanted = max(request.limit, HITS) if request.answer and request.use_model and chat else request.limit
    ranked, cues = await rank(records, question, analysis, embedder, wanted)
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
        notice=model.notice,
    )


def _with_cited(best: Sequence[Candidate], cited: Sequence[Candidate], limit: int) -> list[Candidate]:
    """The model reads more than is returned, so what it cites displaces the weakest of the rest."""
    needed = {candidate.id for candidate in cited}
    spare = [candidate.id for candidate in best if candidate.id not in needed][: limit - len(needed)]
    by_id = {candidate.id: candidate for candidate in (*best, *cited)}
    kept = [candidate for id, candidate in by_id.items() if id in needed or id in spare]
    return sorted(kept, key=lambda candidate: -candidate.score)
