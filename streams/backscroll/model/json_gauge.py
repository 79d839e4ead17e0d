"""Measures a JSON text without parsing it, so that one too costly to parse is refused first."""

import numpy as np

from backscroll.model.errors import InvalidInput
from backscroll.model.limits import HTTP_BODY_BYTES, JSON_DEPTH, JSON_VALUES, MIB, PARSED_VALUE_BYTES

_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"[{")] = 1
_STEPS[list(b"]}")] = -1


class JsonGauge:
    """Follows a text that arrives in pieces. `what` names it in an error."""

    def __init__(self, what: str) -> None:
        self.size = 0
        self.deepest = 0
        self.values = 0
        """Commas and opening brackets: one for each value, and another for an empty list or object."""
        self._what = what
        self._depth = 0
        self._in_string = False
        self._escape = b""

    @property
    def weight(self) -> int:
        """About how many bytes the text takes once it is parsed."""
        return self.size + PARSED_VALUE_BYTES * self.values

    def check_size(self, size: int) -> None:
        if size > HTTP_BODY_BYTES:
            raise InvalidInput(f"{self._what} is over the limit of {HTTP_BODY_BYTES // MIB} MiB")

    def feed(self, piece: bytes) -> None:
        """Raises `InvalidInput` as soon as the text is past a limit."""
        self.size += len(piece)
        self.check_size(self.size)
        if outside := self._outside_strings(piece):
            depths = self._depth + _STEPS[np.frombuffer(outside, np.uint8)].cumsum()
            self._depth, self.deepest = int(depths[-1]), max(self.deepest, int(depths.max()))
            self.values += sum(map(outside.count, b",[{"))
        if self.deepest > JSON_DEPTH:
            raise InvalidInput(f"{self._what} is nested more than {JSON_DEPTH} levels deep")
        if self.values > JSON_VALUES:
            raise InvalidInput(f"{self._what} holds more than {JSON_VALUES:,} values")

    def _outside_strings(self, piece: bytes) -> bytes:
        # With escaped backslashes and quotes gone, each quote that is left opens or closes a string.
        text = (self._escape + piece).replace(b"\\\\", b"").replace(b'\\"', b"")
        self._escape = b"\\" if text.endswith(b"\\") else b""
        runs = text.split(b'"')
        outside = b"".join(runs[int(self._in_string) :: 2])
        self._in_string ^= len(runs) % 2 == 0
        return outside
