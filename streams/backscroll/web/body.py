"""Reads a JSON body, and gives up as soon as it is too large or too deep."""

import numpy as np
from starlette.requests import ClientDisconnect, Request

from backscroll.model.errors import InvalidInput
from backscroll.model.limits import HTTP_BODY_BYTES, MIB

DEEPEST = 100

_TOO_LARGE = f"the body is over the limit of {HTTP_BODY_BYTES // MIB} MiB"
_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"[{")] = 1
_STEPS[list(b"]}")] = -1


class JsonDepth:
    """Follows the depth of a JSON text that arrives in pieces."""

    def __init__(self) -> None:
        self.deepest = 0
        self._depth = 0
        self._in_string = False
        self._escape = b""

    def feed(self, piece: bytes) -> None:
        # With escaped backslashes and quotes gone, each quote that is left opens or closes a string.
        text = (self._escape + piece).replace(b"\\\\", b"").replace(b'\\"', b"")
        self._escape = b"\\" if text.endswith(b"\\") else b""
        runs = text.split(b'"')
        outside = b"".join(runs[int(self._in_string) :: 2])
        self._in_string ^= len(runs) % 2 == 0
        if outside:
            depths = self._depth + _STEPS[np.frombuffer(outside, np.uint8)].cumsum()
            self._depth, self.deepest = int(depths[-1]), max(self.deepest, int(depths.max()))


async def read_body(request: Request) -> bytes:
    if int(request.headers.get("content-length", 0)) > HTTP_BODY_BYTES:
        raise InvalidInput(_TOO_LARGE)
    body, depth = bytearray(), JsonDepth()
    try:
        async for piece in request.stream():
            body += piece
            if len(body) > HTTP_BODY_BYTES:
                raise InvalidInput(_TOO_LARGE)
            depth.feed(piece)
            if depth.deepest > DEEPEST:
                raise InvalidInput(f"the body is nested more than {DEEPEST} levels deep")
    except ClientDisconnect:
        raise InvalidInput("the body was cut off") from None
    return bytes(body)
