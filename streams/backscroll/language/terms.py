"""Search terms. A store splits them on spaces and stems them; everything else happens here."""

import re
from operator import add

from backscroll.language import stopwords
from backscroll.language.folding import MARKS, fold

MAX_TERM_LENGTH = 64
MAX_QUERY_TERMS = 64

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: words have no spaces, or carry their particles.
_UNSPACED = (
    "\u0e01-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3\u3005\u3041-\u3096\u30a1-\u30fa\u30fc"
    "\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
)
_EMOJI = (
    "[\U0001f1e6-\U0001f1ff]{2}|"
    "[\u2300-\u23ff\u2600-\u27bf\u2b00-\u2bff\U0001f000-\U0001f3fa\U0001f400-\U0001faff]"
)
_UNSPACED_RUN = re.compile(f"([{_UNSPACED}]+)")
_JOINED = r"{0}++(?:[-_./\\:@]{{1,3}}{0}++)*+(?:(?:\+\+|#)(?![a-z]))?"
_ASCII_TOKEN = re.compile(_JOINED.format("[a-z0-9]"))
_TOKEN = re.compile(_JOINED.format(rf"(?:[^\W_]|[{MARKS}])") + "|" + _EMOJI)
_SEGMENT_BREAK = re.compile(r"[/\\:@]+")
_PART_BREAK = re.compile(r"[-_./\\:@+#]+")
_VERSION = re.compile(r"v\d+(?:\.\d+)+")
_CLITIC = re.compile(r"'(?<=\w')(?:(?:s|ll|re|ve|d|m)\b|(?=t\b))")

# Plurals that the Porter stemmer cannot undo, limited to endings that English words hardly have.
_ACCENTED_PLURAL = re.compile(r"(?:õe|ãe|ão)s\b")
_PLURAL = re.compile(
    r"(?:(?<=\w\w[csizx])oes|(?<=\w{3})(?:ais|eis|ois)|(?<=\wage)ns|(?<=\w[cs]ion)es)\b",
)
_PLURAL_HINT = re.compile(r"s\b(?<=oes|ais|eis|ois|ens|nes)")
_SINGULAR = {"oes": "ao", "ais": "al", "eis": "el", "ois": "ol", "ns": "m", "es": ""}

_WORDING = re.compile(
    rf"(?<![\w)])[-+.](?=\d)|[\w{MARKS}]++(?:(?:[./@]|(?<=\d)[,:](?=\d))\w++)*+(?:\++|#)?"
    rf"|!=|[$€£¥₹%<>=&≠≤≥]|{_EMOJI}"
)
_CONTRACTION = re.compile(r"\b(?:can't|cannot|won't)\b|(?<=\w)(?:n't|'m|'re|'ve|'ll)\b")
_EXPANDED = {
    "can't": "can not",
    "cannot": "can not",
    "won't": "will not",
    "n't": " not",
    "'m": " am",
    "'re": " are",
    "'ve": " have",
    "'ll": " will",
}


def index_terms(text: str) -> str:
    """Return the terms under which `text` is found, separated by spaces."""
    return " ".join(_terms(text, single_characters=True))


def query_terms(text: str) -> list[str]:
    """Return the distinct terms to search for, without stop words unless there is nothing else."""
    terms = list(dict.fromkeys(_terms(text, single_characters=False)))
    # One language's list only: "son" and "OS" mean something in English.
    stop = max(
        (stopwords.ENGLISH, stopwords.SPANISH, stopwords.PORTUGUESE),
        key=lambda words: len(words.intersection(terms)),
    )
    return ([term for term in terms if term not in stop] or terms)[:MAX_QUERY_TERMS]


def normalised(text: str) -> str:
    """Return the form that two statements share when their wording is the same."""
    folded = fold(text)
    expanded = _CONTRACTION.sub(lambda match: _EXPANDED[match[0]], folded).replace("'", "")
    return " ".join(_WORDING.findall(expanded) or folded.split())


def _terms(text: str, *, single_characters: bool) -> list[str]:
    if text.isascii():
        return _spaced_terms(text.lower(), _ASCII_TOKEN)
    terms: list[str] = []
    for position, run in enumerate(_UNSPACED_RUN.split(fold(_ACCENTED_PLURAL.sub("ão", text.lower())))):
        if position % 2 == 0:
            terms += _spaced_terms(run, _TOKEN)
            continue
        terms += map(add, run, run[1:])
        if single_characters or len(run) == 1:
            terms += run
    return terms


def _spaced_terms(folded: str, token_pattern: re.Pattern[str]) -> list[str]:
    if "'" in folded:
        folded = _CLITIC.sub("", folded)
    if _PLURAL_HINT.search(folded):
        folded = _PLURAL.sub(lambda match: _SINGULAR[match[0]], folded)
    terms: list[str] = []
    for token in token_pattern.findall(folded):
        if token.isalnum():
            terms.append(token[:MAX_TERM_LENGTH])
        else:
            terms += _identifier_terms(token)
    return terms


def _identifier_terms(token: str) -> list[str]:
    """Return an identifier whole, then the segments of its path, then its words."""
    pieces = [token, *_SEGMENT_BREAK.split(token), *_PART_BREAK.split(token)]
    if _VERSION.fullmatch(token):
        pieces += token[1:], token[1:].partition(".")[0]
    return [piece[:MAX_TERM_LENGTH] for piece in dict.fromkeys(pieces) if piece]
