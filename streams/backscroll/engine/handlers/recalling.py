"""Answering a question."""

from backscroll.engine.dispatch import Call, handles
from backscroll.model.requests import Recall
from backscroll.model.results import RecallResult
from backscroll.recall.pipeline import recall


@handles(Recall)
async def answer(call: Call, request: Recall) -> RecallResult:
    services = call.services
    return await recall(call.profile.records, request, services.embedder, services.chat, services.settings)
