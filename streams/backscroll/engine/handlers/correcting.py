"""Changing what is stored: forgetting, deleting, consolidating, and giving old messages to a model."""

from contextlib import suppress

from backscroll.engine.dispatch import Call, DeferredResult, handles
from backscroll.engine.handlers.reading import find_memory, find_message
from backscroll.lifecycle import forget as forgetting
from backscroll.lifecycle.consolidate import by_meaning, by_wording, merged_by_meaning
from backscroll.lifecycle.erase import erase
from backscroll.lifecycle.migrate import ensure_migrated
from backscroll.lifecycle.preview import without_messages
from backscroll.lifecycle.reextract import queue_for_model
from backscroll.memories.versions import to_memory
from backscroll.model.errors import InvalidInput, NotFound
from backscroll.model.memory import Memory
from backscroll.model.requests import (
    Consolidate,
    Delete,
    DeleteProfile,
    DeleteSession,
    Forget,
    ForgetMessage,
    Reextract,
)
from backscroll.model.results import Changed, Done
from backscroll.store import tags
from backscroll.store.catalog_records import ProfileRecord
from backscroll.store.records import MessageRecord


@handles(Forget)
async def forget(call: Call, request: Forget) -> Memory:
    memory = await find_memory(await call.view(request.where), request.id)
    await forgetting.forget(call.profile, memory, call.stamp, request.where)
    # After an edit of its message it is away until that is extracted, and comes back forgotten.
    with suppress(NotFound):
        memory = await find_memory(await call.view(request.where), memory.id)
    return to_memory(memory.replace(status="forgotten"))


@handles(ForgetMessage)
async def forget_message(call: Call, request: ForgetMessage) -> Done:
    if request.where:
        view = await call.view(request.where)
        await find_message(view, request.message_id)
        # To this caller they have no other source. If they only lost one, older versions would answer again.
        for memory in (await without_messages(view, [request.message_id])).erased:
            if memory.status != "forgotten":
                with suppress(NotFound):
                    await forgetting.forget(call.profile, memory, call.stamp, request.where)
    return Done(found=await forgetting.forget_message(call.profile, request.message_id, call.stamp))


@handles(Delete)
async def delete(call: Call, request: Delete) -> Memory:
    memory = await find_memory(call.profile, request.id)
    await forgetting.delete(call.profile, memory, call.stamp)
    return to_memory(memory)


@handles(DeleteSession)
async def delete_session(call: Call, request: DeleteSession) -> Done:
    await call.profile.refresh()
    stored = await call.profile.records.scan(MessageRecord, tags.session(request.session_id), limit=1)
    await erase(call.profile, request.session_id, call.stamp)
    return Done(found=bool(stored))


@handles(DeleteProfile)
async def delete_profile(call: Call, _: DeleteProfile) -> Done:
    entry = await call.profile.catalog.one(ProfileRecord, call.profile.ref.scope)
    await erase(call.profile, None, call.stamp)
    return Done(found=entry is not None)


@handles(Consolidate)
async def consolidate(call: Call, _: Consolidate) -> Changed | DeferredResult[Changed]:
    profile, chat = call.profile, call.services.writer
    # Statements must not move from a chain that a migration has yet to reach into one that it has passed.
    await ensure_migrated(profile)
    count = await by_wording(profile, call.stamp, then_by_meaning=chat is not None)
    if chat is None:
        return Changed(count=count)

    async def with_model() -> Changed:
        await by_meaning(chat, call.services.embedder, profile)
        return Changed(count=count + await merged_by_meaning(profile, call.stamp))

    return DeferredResult(with_model)


@handles(Reextract)
async def reextract(call: Call, _: Reextract) -> Changed:
    if call.services.chat is None:
        raise InvalidInput("extracting again needs a model, and none is named: set BACKSCROLL_LLM_MODEL")
    if call.services.writer is None:
        raise InvalidInput(
            "extracting again needs the model, which BACKSCROLL_EXTRACTION=rules keeps for recall"
        )
    return Changed(count=await queue_for_model(call.profile, call.stamp))
