"""Forgetting and deleting memories, sessions and profiles."""

from backscroll.engine.dispatch import Call, handles
from backscroll.engine.handlers.browsing import find_memory
from backscroll.lifecycle import forget as forgetting
from backscroll.lifecycle.erase import erase
from backscroll.memories.versions import to_memory
from backscroll.model.memory import Memory
from backscroll.model.requests import Delete, DeleteProfile, DeleteSession, Forget
from backscroll.model.results import Done
from backscroll.store import tags
from backscroll.store.records import MessageRecord, ProfileRecord


@handles(Forget)
async def forget(call: Call, request: Forget) -> Memory:
    await forgetting.forget(call.profile, await find_memory(call.profile, request.id), call.stamp)
    return to_memory(await find_memory(call.profile, request.id))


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
