"""Sends replies beside the stream, so that no requester can hold it up."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from backscroll.kafka.records import Record, place_of, weight_of
from backscroll.kafka.replies import TOO_LARGE, ReplyAddress, encode_reply
from backscroll.kafka.sender import Outgoing, Sender, TooLarge
from backscroll.kafka.topics import Topics
from backscroll.model.errors import BackscrollError, Unavailable
from backscroll.model.limits import MIB
from backscroll.model.request import Request
from backscroll.model.wire import Wire

log = logging.getLogger(__name__)

# The weight of the requests whose replies may be owed at once. A `remember` waits for the model.
OWED_BYTES = 32 * MIB

Answer = Callable[[], Awaitable[Wire]] | BackscrollError


def internal_error(error: Exception) -> BackscrollError:
    """Names the kind alone: an exception's message may quote another profile's text."""
    return BackscrollError(f"the worker failed on this record with {type(error).__name__}: see its log")


class Replier:
    def __init__(self, sender: Sender, topics: Topics, timeout: float) -> None:
        self._sender = sender
        self._topics = topics
        self._timeout = timeout
        self._owed: dict[asyncio.Task[None], int] = {}
        self._owed_bytes = 0

    def reply(
        self, record: Record, answer: Answer, request: Request[Any] | None = None
    ) -> asyncio.Task[None] | None:
        """Starts to work out and send the reply, if the record asks for one that may be sent."""
        address = ReplyAddress.of(record)
        if address is None:
            return None
        if not self._topics.takes_replies(address.topic):
            log.warning("No reply to %s: it names a topic that is not for replies", place_of(record))
            return None
        if self._owed_bytes > OWED_BYTES and callable(answer):
            answer = Unavailable("The worker owes too many replies to wait for this one. A write has applied")
        task = asyncio.create_task(self._reply(place_of(record), address, answer, request))
        self._owed[task] = weight_of(record)
        self._owed_bytes += self._owed[task]
        task.add_done_callback(self._settle)
        return task

    async def drain(self, seconds: float) -> None:
        if self._owed:
            await asyncio.wait(self._owed, timeout=seconds)
        for task in self._owed:
            task.cancel()

    def _settle(self, task: asyncio.Task[None]) -> None:
        self._owed_bytes -= self._owed.pop(task)

    async def _reply(
        self, place: str, address: ReplyAddress, answer: Answer, request: Request[Any] | None
    ) -> None:
        value = await self._work_out(place, answer, request)
        try:
            try:
                await self._send(address, value)
            except TooLarge:
                await self._send(address, encode_reply(TOO_LARGE))
        except BackscrollError as error:
            log.warning("No reply to %s: %s", place, error)

    async def _work_out(self, place: str, answer: Answer, request: Request[Any] | None) -> bytes:
        try:
            async with asyncio.timeout(self._timeout):
                return encode_reply(await answer() if callable(answer) else answer, request)
        except BackscrollError as error:
            return encode_reply(error)
        except TimeoutError:
            return encode_reply(Unavailable(f"No result in {self._timeout:g} s. A write may still apply"))
        except Exception as error:
            log.exception("Failed to answer %s", place)
            return encode_reply(internal_error(error))

    async def _send(self, address: ReplyAddress, value: bytes) -> None:
        partition = address.partition
        if partition is not None and partition >= await self._sender.partitions(address.topic):
            await self._sender.refresh()
            if partition >= await self._sender.partitions(address.topic):
                partition = None
        await self._sender.send(address.topic, [Outgoing(None, value, address.headers)], partition)
