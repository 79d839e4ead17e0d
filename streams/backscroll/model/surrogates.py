"""Half characters: what is left of an emoji when a program cuts a UTF-16 string in the middle of it.

UTF-8 cannot hold one, so each becomes U+FFFD, and the rest of the text is kept.
"""

import re

REPLACEMENT = "\ufffd"
# An escaped backslash and a whole pair are matched only to be passed over.
JSON_ESCAPE = rb"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(?P<half>\\u[dD][89a-fA-F][0-9a-fA-F]{2})"

_JSON_ESCAPE = re.compile(JSON_ESCAPE)


def well_formed(text: str) -> str:
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def well_formed_json(text: bytes) -> bytes:
    if b"\\ud" not in text and b"\\uD" not in text:
        return text
    return _JSON_ESCAPE.sub(lambda escape: rb"\ufffd" if escape["half"] else escape[0], text)
