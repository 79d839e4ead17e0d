"""One spelling for text that differs only in case, width or accents."""

import re
import unicodedata

# `\w` leaves out combining marks, which are vowels in Indic and South-East Asian scripts.
MARKS = "".join(chr(code) for code in range(0x300, 0x2000) if unicodedata.category(chr(code))[0] == "M")

_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]")
# CPython sorts a run of combining marks in quadratic time, so runs are broken up first.
_MARK_RUN = re.compile("(?:[^\\w\\s\x00-\x7f]|[\uff9e\uff9f]){30}")
_ACCENTS = re.compile(
    "(?<=[a-z\u0370-\u03ff])[\u0300-\u036f]+"  # Latin and Greek
    "|(?<=\u0435)\u0308"  # Russian ё, usually typed as е
    "|[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u0655\u0670]"  # optional Hebrew and Arabic vowels
)
_PLAIN_FORMS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "−": "-", "‐": "-"}
    | dict.fromkeys("’‘ʼ", "'")
)


def fold(text: str) -> str:
    """Return `text` in NFKC, in lower case and without accents. Marks that are letters stay."""
    if text.isascii():
        return text.lower()
    text = _MARK_RUN.sub(r"\g<0> ", _INVISIBLE.sub("", text))
    decomposed = unicodedata.normalize("NFD", unicodedata.normalize("NFKC", text).casefold())
    return unicodedata.normalize("NFC", _ACCENTS.sub("", decomposed)).translate(_PLAIN_FORMS)
