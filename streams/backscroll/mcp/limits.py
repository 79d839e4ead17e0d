"""What a message must pass before the SDK validates it, which collects an error for every bad item."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import BinaryIO

import orjson

from backscroll.model.errors import InvalidInput
from backscroll.model.json_gauge import JsonGauge
from backscroll.model.limits import KIB

ENVELOPE_VALUES = 10_000
PIECE_BYTES = 64 * KIB


def check_envelope(text: bytes) -> None:
    """Only a tool's arguments, which we validate ourselves, may hold many values."""
    if text.count(b",") <= ENVELOPE_VALUES:
        return
    try:
        message = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise InvalidInput(f"the message is not JSON in UTF-8: {error}") from None
    match message:
        case {"method": "tools/call", "params": {"arguments": dict()} as params}:
            del params["arguments"]
    gauge, envelope = JsonGauge("the message"), orjson.dumps(message)
    for start in range(0, len(envelope), PIECE_BYTES):
        gauge.feed(envelope[start : start + PIECE_BYTES])
        if gauge.values > ENVELOPE_VALUES:
            raise InvalidInput(
                f"the message holds more than {ENVELOPE_VALUES:,} values outside its arguments"
            )


async def checked_lines(stream: BinaryIO, refuse: Callable[[str], Awaitable[None]]) -> AsyncIterator[str]:
    """The stream's lines. For one that is past a limit, `refuse` gets the reason."""
    while True:
        try:
            if not (line := await asyncio.to_thread(_read_line, stream)):
                return
            check_envelope(line)
        except InvalidInput as error:
            await refuse(str(error))
        else:
            yield line.decode(errors="replace")


def _read_line(stream: BinaryIO) -> bytes:
    gauge, line = JsonGauge("the message"), bytearray()
    while not line.endswith(b"\n") and (piece := stream.readline(PIECE_BYTES)):
        try:
            gauge.feed(piece)
        except InvalidInput:
            while piece and not piece.endswith(b"\n"):
                piece = stream.readline(PIECE_BYTES)
            raise
        line += piece
    return bytes(line)
