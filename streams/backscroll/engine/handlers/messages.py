"""Ingesting, editing and deleting messages."""

from collections.abc import Sequence
from itertools import chain

from backscroll import metrics
from backscroll.engine.dispatch import Call, handles
from backscroll.ingest.intake import take_in
from backscroll.ingest.repair import mending, repair
from backscroll.ingest.revisions import arriving, deleting, editing
from backscroll.ingest.workspace import Workspace
from backscroll.model.clock import Stamp, item_stamp
from backscroll.model.errors import InvalidInput, NotFound
from backscroll.model.ids import is_digest, named_message_id
from backscroll.model.message import Message, session_from_opening
from backscroll.model.requests import DeleteMessage, Edit, Ingest
from backscroll.model.results import Done, Receipt
from backscroll.pacing import paced
from backscroll.store.records import MessageRecord


@handles(Ingest)
async def ingest(call: Call, request: Ingest) -> Receipt:
    (receipt,) = await ingest_all(call.profile, [(request, call.stamp)], backfill=request.backfill)
    return receipt


async def ingest_all(
    profile: Workspace, requests: Sequence[tuple[Ingest, Stamp]], *, backfill: bool = False
) -> list[Receipt]:
    """Stores the messages of several requests in one write."""
    batches = [_said(request, stamp) for request, stamp in requests]
    arrivals = await paced(lambda said: arriving(*said), chain.from_iterable(batches))
    changed = await _store(profile, arrivals, backfill=backfill)
    metrics.MESSAGES.labels("accepted").inc(sum(changed))
    metrics.MESSAGES.labels("duplicate").inc(len(changed) - sum(changed))

    receipts, start = [], 0
    for (request, _), batch in zip(requests, batches, strict=True):
        accepted = sum(changed[start : start + len(batch)])
        receipts.append(
            Receipt(
                session_id=arrivals[start].session_id if batch else request.session_id,
                accepted=accepted,
                duplicates=len(batch) - accepted,
                skipped=len(request.messages) - len(batch),
                pending=accepted,
            )
        )
        start += len(batch)
    return receipts


def _said(request: Ingest, stamp: Stamp) -> list[tuple[Message, str, Stamp]]:
    """Each message that is not blank, with its session and its own stamp."""
    session_id = request.session_id or session_from_opening(m for m in request.messages if not m.session_id)
    return [
        (message, message.session_id or session_id, item_stamp(stamp, index))
        for index, message in enumerate(request.messages)
        if not message.is_blank
    ]


@handles(Edit)
async def edit(call: Call, request: Edit) -> Done:
    own = await _by_our_id(call.profile, request)
    external_id = own.external_id if own else request.external_id
    if external_id is None:
        raise InvalidInput("that message has no external id, so it can be deleted but not edited")
    arrival = editing(request.session_id, external_id, request.content, request.edited_at, call.stamp)
    return await _revise(call.profile, [arrival])


@handles(DeleteMessage)
async def delete_message(call: Call, request: DeleteMessage) -> Done:
    given, session_id = request.external_id, request.session_id
    await _by_our_id(call.profile, request)
    # It may be our own id, even of a message that has yet to arrive.
    ids = [named_message_id(session_id, given), *([given] if is_digest(given) else [])]
    return await _revise(call.profile, [deleting(id, session_id, call.stamp) for id in ids])


async def _revise(profile: Workspace, revisions: list[MessageRecord]) -> Done:
    stored = await profile.records.get(MessageRecord, (revision.id for revision in revisions))
    await _store(profile, revisions)
    return Done(found=any(not message.deleted for message in stored.values()))


async def _by_our_id(profile: Workspace, request: Edit | DeleteMessage) -> MessageRecord | None:
    """The stored message, if the request names one by the id that we gave it."""
    given = request.external_id
    own = await profile.records.one(MessageRecord, given) if is_digest(given) else None
    if own and own.session_id != request.session_id:
        raise NotFound(f"the message {given} is in another session")
    return own


async def _store(profile: Workspace, arrivals: list[MessageRecord], *, backfill: bool = False) -> list[bool]:
    with mending(profile):
        taken = await take_in(profile, arrivals, backfill=backfill)
        await repair(profile, taken.stale)
    return taken.changed
