"""Recall from end to end: analyse, retrieve, answer."""

from datetime import UTC, datetime

from backscroll.inference.chat import ChatModel
from backscroll.inference.embedder import Embedder
from backscroll.model.requests import Recall
from backscroll.model.results import RecallResult
from backscroll.recall.analysis import analyse_lexically
from backscroll.recall.answer import Answer, quote
from backscroll.recall.retrieval import prepare, retrieve
from backscroll.settings import Settings
from backscroll.store.collection import Collection


async def recall(
    records: Collection, request: Recall, embedder: Embedder, chat: ChatModel | None, settings: Settings
) -> RecallResult:
    today = request.reference_date or request.as_of or datetime.now(UTC)
    question = await prepare(records, request, embedder)
    evidence = await retrieve(records, question, analyse_lexically(request.query, today), embedder)
    answer = quote(evidence, request.response_length) if request.answer else Answer()
    return RecallResult(
        answer=answer.text,
        count=len(evidence),
        candidates=[item.candidate for item in evidence],
        citations=list(answer.citations),
    )
