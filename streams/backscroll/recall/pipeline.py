"""Recall from end to end: analyse, retrieve, answer. Whatever the model fails to do is done without it."""

import asyncio
from datetime import UTC, datetime

from backscroll.inference.chat import ChatModel
from backscroll.inference.embedder import Embedder
from backscroll.language.catching_up import period_asked_about
from backscroll.language.secrets import mask_secrets
from backscroll.model.requests import Recall
from backscroll.model.results import RecallResult
from backscroll.recall.answer.quote import Answer, quote
from backscroll.recall.answer.synthesis import synthesise
from backscroll.recall.attempts import ANALYSIS_ENDS, SYNTHESIS_ENDS, Attempts
from backscroll.recall.catch_up.report import period_answer
from backscroll.recall.retrieval import prepare, retrieve
from backscroll.recall.search.analysis import analyse_lexically
from backscroll.recall.search.model_analysis import analyse
from backscroll.settings import Settings
from backscroll.store.collection import Collection


async def recall(
    records: Collection, request: Recall, embedder: Embedder, chat: ChatModel | None, settings: Settings
) -> RecallResult:
    request = request.model_copy(update={"query": mask_secrets(request.query)})
    today = request.reference_date or request.as_of or datetime.now(UTC)
    model = Attempts(chat, settings.recall_timeout)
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
    evidence = await retrieve(records, question, analysis, embedder)

    answer = Answer()
    if request.answer and evidence:
        answer = await model.attempt(
            "answer",
            SYNTHESIS_ENDS,
            lambda chat: synthesise(chat, request, analysis, evidence, today, settings.answer_tokens),
        ) or quote(request, lexical, evidence, today)
    return RecallResult(
        answer=answer.text,
        count=len(evidence),
        candidates=[item.candidate for item in evidence],
        citations=list(answer.citations),
        notice=model.notice,
    )
