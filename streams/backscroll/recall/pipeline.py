"""Recall from end to end: analyse, retrieve, answer. Whatever the model fails to do is done without it."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import TypeVar

from backscroll.inference.chat import ChatModel
from backscroll.inference.embedder import Embedder
from backscroll.inference.errors import BadReply
from backscroll.language.secrets import mask_secrets
from backscroll.model.errors import Unavailable
from backscroll.model.requests import Recall
from backscroll.model.results import RecallResult
from backscroll.recall.answer.quote import Answer, quote
from backscroll.recall.answer.synthesis import synthesise
from backscroll.recall.retrieval import prepare, retrieve
from backscroll.recall.search.analysis import analyse_lexically
from backscroll.recall.search.model_analysis import analyse
from backscroll.settings import Settings
from backscroll.store.collection import Collection

T = TypeVar("T")

# The share of `recall_timeout` by which each of the model's steps must have ended.
ANALYSIS_ENDS = 0.4
SYNTHESIS_ENDS = 0.95


async def recall(
    records: Collection, request: Recall, embedder: Embedder, chat: ChatModel | None, settings: Settings
) -> RecallResult:
    request = request.model_copy(update={"query": mask_secrets(request.query)})
    today = request.reference_date or request.as_of or datetime.now(UTC)
    model = _Attempts(chat, settings.recall_timeout)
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


class _Attempts:
    """One recall's use of the model, and what to tell the user about it."""

    def __init__(self, chat: ChatModel | None, seconds: float) -> None:
        self._chat = chat
        self._seconds = seconds
        self._started = asyncio.get_running_loop().time()
        self._missed: list[str] = []
        self._problem = ""
        self._is_down = False

    async def attempt(self, name: str, ends: float, step: Callable[[ChatModel], Awaitable[T]]) -> T | None:
        """None if there is no model, or it failed."""
        if self._chat is None:
            return None
        # There is no point in waiting twice for a model that is down.
        if self._is_down:
            self._missed.append(name)
            return None
        try:
            async with asyncio.timeout_at(self._started + self._seconds * ends):
                return await step(self._chat)
        except (Unavailable, BadReply, TimeoutError) as error:
            self._problem = self._problem or str(error) or "No reply within BACKSCROLL_RECALL_TIMEOUT"
            self._missed.append(name)
            self._is_down = not isinstance(error, BadReply) and self._chat.answer_name == self._chat.name
            return None

    @property
    def notice(self) -> str | None:
        return (
            f"The model was not used for the {' or the '.join(self._missed)}. {self._problem}"
            if self._missed
            else None
        )
