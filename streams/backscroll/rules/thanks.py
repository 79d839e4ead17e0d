"""Whether a message thanks someone or reports success, which marks the advice before it as the fix."""

import re

_CHARACTERS = 200
_THANKS = re.compile(
    r"\b(?:thanks?|thx|ty|cheers|(?:that|it) (?:did it|works)|worked|fixed|solved"
    r"|gracias|obrigad[oa]|funcion(?:ó|ou))\b|谢谢",
    re.IGNORECASE,
)


def is_thanks(text: str) -> bool:
    return len(text) <= _CHARACTERS and _THANKS.search(text) is not None
