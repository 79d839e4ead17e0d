"""Whose fault a 400 is. Its type does not say: a closed index and a bad document can get the same one.

The sender of a bad item must hear that it is invalid, or it would block its partition for ever. While the
index is at fault, everybody must wait, or good records would become dead letters.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from backscroll.store.opensearch.server import Failure, Json, Refused

Replies = list[Json | Failure]
Send = Callable[[Sequence[bytes]], Awaitable[Replies]]


async def send_and_blame(send: Send, harmless: bytes, items: Sequence[bytes]) -> Replies:
    """An item is at fault if it is refused while another, if need be the `harmless` one, is taken."""
    replies = await _once(send, items)
    if all(isinstance(reply, Failure) for reply in replies) and any(map(_is_refusal, replies)):
        (probed,) = await _once(send, [harmless])
        if isinstance(probed, Failure):
            return [probed] * len(items)
        # Again, since the index may have been put right in between.
        replies = await _narrowed(send, items)
    return [replace(r, is_senders=r.is_refusal) if isinstance(r, Failure) else r for r in replies]


async def _narrowed(send: Send, items: Sequence[bytes]) -> Replies:
    """Halves a request that is refused as a whole, since it holds the items of many senders."""
    try:
        return await send(items)
    except Refused as refused:
        if not (half := len(items) // 2):
            return [refused.failure]
    return await _narrowed(send, items[:half]) + await _narrowed(send, items[half:])


async def _once(send: Send, items: Sequence[bytes]) -> Replies:
    try:
        return await send(items)
    except Refused as refused:
        return [refused.failure] * len(items)


def _is_refusal(reply: Json | Failure) -> bool:
    return isinstance(reply, Failure) and reply.is_refusal
