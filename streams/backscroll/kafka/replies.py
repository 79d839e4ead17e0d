"""Where a request wants its reply, in Spring's, NestJS's or FastStream's headers, and the envelope."""

from dataclasses import dataclass
from typing import Any, Self

import orjson

from backscroll.kafka.records import Headers, Record
from backscroll.model.errors import BackscrollError, InvalidInput, error_from
from backscroll.model.limits import RECORD_BYTES
from backscroll.model.request import Request
from backscroll.model.wire import Wire

TOPIC_HEADER = "kafka_replyTopic"
PARTITION_HEADER = "kafka_replyPartition"
CORRELATION_HEADER = "kafka_correlationId"
FASTSTREAM_TOPIC_HEADER = "reply_to"
FASTSTREAM_CORRELATION_HEADER = "correlation_id"
# NestJS takes replies as a stream, which this header ends.
NEST_DISPOSED_HEADER = "kafka_nest-is-disposed"
CONTENT_TYPE_HEADER = "content-type"

_LONGEST_PARTITION_BYTES = 10
TOO_LARGE = InvalidInput("the reply is too large for a record: ask for less at a time")


@dataclass(frozen=True, slots=True)
class ReplyAddress:
    topic: str
    partition: int | None
    headers: Headers

    @classmethod
    def of(cls, record: Record) -> Self | None:
        """None if the request asks for no reply."""
        if not record.headers:
            return None
        given = dict(record.headers)
        topic = given.get(TOPIC_HEADER) or given.get(FASTSTREAM_TOPIC_HEADER)
        if not topic:
            return None
        echoed = (CORRELATION_HEADER, FASTSTREAM_CORRELATION_HEADER)
        headers: Headers = [(name, given[name]) for name in echoed if given.get(name) is not None]
        headers.append((CONTENT_TYPE_HEADER, b"application/json"))
        if given.get(TOPIC_HEADER):
            headers.append((NEST_DISPOSED_HEADER, b"\0"))
        return cls(topic.decode(errors="replace"), _partition(given.get(PARTITION_HEADER)), headers)


def _partition(value: bytes | None) -> int | None:
    if not value or len(value) > _LONGEST_PARTITION_BYTES:
        return None
    # NestJS writes decimal text, and Spring four bytes, which are all digits only past 800 million.
    return int(value) if value.isdigit() else int.from_bytes(value, "big")


def encode_reply(reply: Wire | BackscrollError, request: Request[Any] | None = None) -> bytes:
    if isinstance(reply, BackscrollError):
        return orjson.dumps({"ok": False, "error": {"code": reply.code, "message": str(reply)}})
    notes = {"applied": request.conditions, "ignored": request.ignored} if request else {}
    value = orjson.dumps({"ok": True, "result": reply.to_json(), **{k: v for k, v in notes.items() if v}})
    return value if len(value) <= RECORD_BYTES else encode_reply(TOO_LARGE)


def decode_reply(value: bytes) -> tuple[Any, list[str]]:
    """The result, as JSON, and the conditions applied. Raises the error of a reply that holds one."""
    reply = orjson.loads(value)
    if not reply["ok"]:
        raise error_from(reply["error"]["code"], reply["error"]["message"])
    return reply["result"], reply.get("applied", [])
