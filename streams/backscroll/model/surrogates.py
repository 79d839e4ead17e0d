"""Half characters: what is left of an emoji when a program cuts a UTF-16 string in the middle of it.

UTF-8 cannot hold one, so each becomes U+FFFD, and the rest of the text is kept.
"""

import re

REPLACEMENT = "\ufffd"
# All that needs no change, in runs: so that `\\ud83d` is not taken for an escape, nor each escape for work.
SOUND_JSON = rb"(?:[^\\]++|\\[^ux]|\\u(?:[^dD]|[dD][0-7])|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w)++"
HALF_IN_JSON = rb"(?P<half>\\u[dD][89a-fA-F][0-9a-fA-F]{2})"

_JSON_ESCAPE = re.compile(SOUND_JSON + b"|" + HALF_IN_JSON)


def well_formed(text: str) -> str:
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def well_formed_json(text: bytes) -> bytes:
    if b"\\ud" not in text and b"\\uD" not in text:
        return text
    return _JSON_ESCAPE.sub(lambda escape: rb"\ufffd" if escape["half"] else escape[0], text)
