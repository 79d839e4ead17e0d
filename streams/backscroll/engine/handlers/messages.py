"""Ingesting, editing and deleting messages."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from operator import call as invoke
from typing import Any

from backscroll import metrics
from backscroll.engine.dispatch import Call, handles
from backscroll.lifecycle.propagate import propagate_changes, recover_on_failure
from backscroll.memories.context import ProfileContext
from backscroll.model.clock import Stamp, item_stamp
from backscroll.model.errors import InvalidInput, NotFound
from backscroll.model.ids import is_digest, named_message_id
from backscroll.model.message import session_from_opening
from backscroll.model.requests import DeleteMessage, Edit, Ingest, Request
from backscroll.model.results import Done, Receipt
from backscroll.pacing import paced
from backscroll.pipeline.deduplicate import IntakeResult, store_deduplicated
from backscroll.pipeline.message_records import edit_record, message_record, tombstone_record
from backscroll.store.records import MessageRecord

MessageWrite = Ingest | Edit | DeleteMessage


@handles(Ingest)
async def ingest(call: Call, request: Ingest) -> Receipt | Done:
    return (await write_messages(call.profile, [(request, call.stamp)], backfill=request.backfill))[0]


@handles(Edit)
async def edit(call: Call, request: Edit) -> Receipt | Done:
    if own := await _by_our_id(call.profile, request):
        if own.external_id is None:
            raise InvalidInput("that message has no external id, so it can be deleted but not edited")
        request = request.model_copy(update={"external_id": own.external_id})
    return (await write_messages(call.profile, [(request, call.stamp)]))[0]


@handles(DeleteMessage)
async def delete_message(call: Call, request: DeleteMessage) -> Receipt | Done:
    await _by_our_id(call.profile, request)
    return (await write_messages(call.profile, [(request, call.stamp)]))[0]


def can_share_a_write(request: Request[Any]) -> bool:
    """Whether `write_messages` can take it as it is, beside others."""
    if type(request) is Ingest:
        return not request.backfill
    return isinstance(request, Edit | DeleteMessage) and not is_digest(request.external_id)


async def write_messages(
    profile: ProfileContext, requests: Sequence[tuple[MessageWrite, Stamp]], *, backfill: bool = False
) -> list[Receipt | Done]:
    """Applies the requests in order, with one write and one propagation for them all."""
    batches = [_arrivals(request, stamp) for request, stamp in requests]
    arrivals = await paced(invoke, chain.from_iterable(batches))
    with recover_on_failure(profile):
        result = await store_deduplicated(profile, arrivals, backfill=backfill)
        await propagate_changes(profile, result.stale)

    results, start = [], 0
    for (request, _), batch in zip(requests, batches, strict=True):
        results.append(_result(request, arrivals, result, slice(start, start := start + len(batch))))
    receipts = [result for result in results if type(result) is Receipt]
    metrics.MESSAGES.labels("accepted").inc(sum(receipt.accepted for receipt in receipts))
    metrics.MESSAGES.labels("duplicate").inc(sum(receipt.duplicates for receipt in receipts))
    return results


def _arrivals(request: MessageWrite, stamp: Stamp) -> list[Callable[[], MessageRecord]]:
    """What makes each of its records."""
    if isinstance(request, Ingest):
        messages = request.messages
        session_id = request.session_id or session_from_opening(m for m in messages if not m.session_id)
        return [
            partial(message_record, message, message.session_id or session_id, item_stamp(stamp, index))
            for index, message in enumerate(messages)
            if not message.is_blank
        ]
    return _revisions(request, stamp)


def _revisions(request: Edit | DeleteMessage, stamp: Stamp) -> list[Callable[[], MessageRecord]]:
    given, session_id = request.external_id, request.session_id
    if isinstance(request, Edit):
        return [partial(edit_record, session_id, given, request.content, request.edited_at, stamp)]
    # It may be our own id, even of a message that has yet to arrive.
    ids = [named_message_id(session_id, given), *([given] if is_digest(given) else [])]
    return [partial(tombstone_record, id, session_id, stamp) for id in ids]


def _result(
    request: MessageWrite, arrivals: Sequence[MessageRecord], result: IntakeResult, own: slice
) -> Receipt | Done:
    if not isinstance(request, Ingest):
        return Done(found=any(result.found[own]))
    changed = result.changed[own]
    accepted = sum(changed)
    return Receipt(
        session_id=arrivals[own.start].session_id if changed else request.session_id,
        accepted=accepted,
        duplicates=len(changed) - accepted,
        skipped=len(request.messages) - len(changed),
        pending=accepted,
    )


async def _by_our_id(profile: ProfileContext, request: Edit | DeleteMessage) -> MessageRecord | None:
    """The stored message, if the request names one by the id that we gave it."""
    given = request.external_id
    own = await profile.records.one(MessageRecord, given) if is_digest(given) else None
    if own and own.session_id != request.session_id:
        raise NotFound(f"the message {given} is in another session")
    return own
