"""Going over what is stored: consolidating memories, and giving old messages to a model."""

from backscroll.engine.dispatch import Call, DeferredResult, handles
from backscroll.lifecycle.consolidate import by_meaning, by_wording
from backscroll.lifecycle.reextract import queue_for_model
from backscroll.model.errors import InvalidInput
from backscroll.model.requests import Consolidate, Reextract
from backscroll.model.results import Changed


@handles(Consolidate)
async def consolidate(call: Call, _: Consolidate) -> Changed | DeferredResult[Changed]:
    profile, chat = call.profile, call.services.chat
    count = await by_wording(profile, call.stamp)
    if chat is None:
        return Changed(count=count)

    async def with_model() -> Changed:
        more = await by_meaning(profile, call.stamp, chat, call.services.embedder)
        return Changed(count=count + more)

    return DeferredResult(with_model)


@handles(Reextract)
async def reextract(call: Call, _: Reextract) -> Changed:
    if call.services.chat is None:
        raise InvalidInput("extracting again needs a model, and none is named: set BACKSCROLL_LLM_MODEL")
    return Changed(count=await queue_for_model(call.profile, call.stamp))
