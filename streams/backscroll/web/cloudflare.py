"""Cloudflare Agent Memory's routes. Unlike the operations, they refuse an unknown namespace or profile."""

from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal, NoReturn

from fastapi import Depends, Query
from pydantic import BaseModel, Field

from backscroll.model import requests
from backscroll.model.errors import NotFound
from backscroll.model.fields import read_fields
from backscroll.model.ids import DEFAULT_NAMESPACE, NAMESPACE_PATTERN, ProfileRef
from backscroll.model.memory import Memory, MemoryStatus, MemoryType
from backscroll.model.request import Request
from backscroll.model.results import Done, RecallResult, Summary
from backscroll.model.wire import OptionalName, quote_value
from backscroll.web.caller import Caller
from backscroll.web.envelope import Ingested, Page, PageInfo, Reply
from backscroll.web.operations import Messages, ingest_in_batches
from backscroll.web.routing import (
    PROFILE,
    CallerDep,
    NamespaceSegment,
    ProfileDep,
    Segment,
    api_router,
    decode_segment,
)

router = api_router("Cloudflare Agent Memory")


class NewNamespace(BaseModel):
    writes: ClassVar[bool] = True
    name: Annotated[str, Field(pattern=NAMESPACE_PATTERN)]


class NamespaceEntry(BaseModel):
    """In snake_case, as Cloudflare has it."""

    id: str
    name: str
    created_at: datetime
    updated_at: datetime


class Paging(BaseModel):
    per_page: requests.PageSize = 20
    cursor: requests.Cursor | None = None


class MemoryFilter(Paging):
    session_id: OptionalName = None
    type: MemoryType | None = None
    status: Literal[MemoryStatus, "all"] = "current"


class Conversation(Messages):
    wait: bool = True
    """Reply once the messages have been made into memories, and not as soon as they are stored."""


async def _where(
    where: Annotated[
        str | None, Query(description="A filter, as the JSON object that a body would hold.")
    ] = None,
) -> dict[str, Any] | None:
    return None if where is None else read_fields(where.encode(), '"where"')


WhereDep = Annotated[dict[str, Any] | None, Depends(_where)]


@router.post("/namespaces", status_code=201)
async def create_namespace(caller: CallerDep, body: NewNamespace) -> Reply[NamespaceEntry]:
    created = await caller.call(ProfileRef.whole(body.name), requests.CreateNamespace())
    return Reply(result=NamespaceEntry(**dict(created)))


@router.get("/namespaces")
async def list_namespaces(caller: CallerDep, query: Annotated[Paging, Query()]) -> Page[NamespaceEntry]:
    """The namespaces that the token is for, by name."""
    request = requests.ListNamespaces(limit=query.per_page, cursor=query.cursor)
    page = await caller.call(ProfileRef.whole(DEFAULT_NAMESPACE), request)
    entries = [NamespaceEntry(**dict(namespace)) for namespace in page.namespaces]
    info = PageInfo(cursor=page.cursor, per_page=query.per_page, count=len(entries))
    return Page(result=entries, result_info=info)


@router.get("/namespaces/{namespace}")
async def get_namespace(caller: CallerDep, namespace: NamespaceSegment) -> Reply[NamespaceEntry]:
    found = await caller.call(
        ProfileRef.whole(decode_segment(namespace, "namespace")), requests.GetNamespace()
    )
    return Reply(result=NamespaceEntry(**dict(found)))


@router.delete("/namespaces/{namespace}")
async def delete_namespace(caller: CallerDep, namespace: NamespaceSegment) -> Reply[None]:
    """Erases every profile in it."""
    await caller.call(ProfileRef.whole(decode_segment(namespace, "namespace")), requests.DeleteNamespace())
    return Reply(result=None)


@router.post(f"{PROFILE}/ingest")
async def ingest(caller: CallerDep, ref: ProfileDep, body: Conversation) -> Ingested:
    """Stores messages and makes memories of them. If one of them is invalid, none is stored."""
    await _require_namespace(caller, ref)
    return Ingested(result=None, result_info=await ingest_in_batches(caller, ref, body, wait=body.wait)).to(
        body
    )


@router.post(f"{PROFILE}/remember")
async def remember(caller: CallerDep, ref: ProfileDep, body: requests.Remember) -> Reply[Memory]:
    await _require_namespace(caller, ref)
    return Reply(result=await caller.call(ref, body)).to(body)


@router.post(f"{PROFILE}/recall")
async def recall(caller: CallerDep, ref: ProfileDep, body: requests.Recall) -> Reply[RecallResult]:
    result = await caller.call(ref, body)
    if not result.candidates and not body.profiles:
        await _require_profile(caller, ref)
    return Reply(result=result).to(body)


@router.get(f"{PROFILE}/memories")
async def list_memories(
    caller: CallerDep, ref: ProfileDep, query: Annotated[MemoryFilter, Query()], where: WhereDep
) -> Page[Memory]:
    """Newest first."""
    request = requests.List.parse(
        {**query.model_dump(exclude={"per_page"}), "limit": query.per_page, "where": where}
    )
    page = await caller.call(ref, request)
    if not page.memories:
        await _require_profile(caller, ref)
    info = PageInfo(cursor=page.cursor, per_page=query.per_page, count=len(page.memories))
    return Page(result=page.memories, result_info=info).to(request)


@router.get(f"{PROFILE}/memories/{{id}}")
async def get_memory(caller: CallerDep, ref: ProfileDep, id: Segment, where: WhereDep) -> Reply[Memory]:
    request = requests.Get.parse({"id": decode_segment(id, "id"), "where": where})
    return Reply(result=await caller.call(ref, request)).to(request)


@router.delete(f"{PROFILE}/memories/{{id}}")
async def delete_memory(caller: CallerDep, ref: ProfileDep, id: Segment) -> Reply[Memory]:
    """Erases the memory and its source messages."""
    return Reply(result=await caller.profile(ref).delete(decode_segment(id, "id")))


@router.post(f"{PROFILE}/summary")
async def get_summary(caller: CallerDep, ref: ProfileDep, body: requests.Summarize) -> Reply[Summary]:
    await _require_profile(caller, ref)
    return Reply(result=await caller.call(ref, body)).to(body)


@router.delete(PROFILE)
async def delete_profile(caller: CallerDep, ref: ProfileDep) -> Reply[None]:
    await _erase(caller, ref, requests.DeleteProfile())
    return Reply(result=None)


@router.delete(f"{PROFILE}/sessions/{{session}}")
async def delete_session(caller: CallerDep, ref: ProfileDep, session: Segment) -> Reply[None]:
    """Deleting an unknown session is not an error."""
    request = requests.DeleteSession.parse({"sessionId": decode_segment(session, "sessionId")})
    await _erase(caller, ref, request)
    return Reply(result=None)


async def _require_namespace(caller: Caller, ref: ProfileRef) -> None:
    if ref.namespace != DEFAULT_NAMESPACE:
        await caller.call(ref, requests.GetNamespace())


async def _require_profile(caller: Caller, ref: ProfileRef) -> None:
    if not (await caller.call(ref, requests.GetStatus())).exists:
        await _refuse_unknown(caller, ref)


async def _erase(caller: Caller, ref: ProfileRef, deletion: Request[Done]) -> None:
    """Sent even for an unknown profile: its first writes may have been accepted, and not yet stored."""
    existed = (await caller.call(ref, requests.GetStatus())).exists
    await caller.call(ref, deletion)
    if not existed:
        await _refuse_unknown(caller, ref)


async def _refuse_unknown(caller: Caller, ref: ProfileRef) -> NoReturn:
    await _require_namespace(caller, ref)
    raise NotFound(f"there is no profile {quote_value(ref.name)}")
