"""Short questions in languages that the stemmer and the default embedder do not know."""

from backscroll.language import stopwords
from backscroll.language.terms import index_terms
from backscroll.rules.changes import shared_opening

_GERMAN = stopwords.word_set("""
    was wer wen wem wo woher wohin wann wie warum welche welcher welches welchen ist sind war hat haben heisst
    der die das den dem des ein eine einen von vom im in am an bei fur zu mit
""")
_FRENCH = stopwords.word_set(
    "qui que quoi quel quelle ou quand comment est ce le la les l d de du des un une"
)
_FUNCTION_WORDS = stopwords.SPANISH | stopwords.PORTUGUESE | _GERMAN | _FRENCH | {"tiene", "llama", "tem"}
_SHORTEST_ROOT = 3
_LONGEST_ENDING = 2


class ForeignQuestion:
    """Its words may end otherwise in the answer: "vive" and "vivo", "wohnt" and "wohne", "Anas" and "Ana"."""

    def __init__(self, text: str) -> None:
        terms = set(index_terms(text).split())
        is_foreign = len(terms & _FUNCTION_WORDS) > len(terms & stopwords.ENGLISH)
        self._words = terms - _FUNCTION_WORDS if is_foreign else set()

    def is_answered_by(self, text: str, author: str) -> bool:
        """Whether it names the author, and the text has a form of each of its other words."""
        names = {form for name in author.split() for form in (name, f"{name}s")}
        asked = self._words - names
        if not asked or asked == self._words:
            return False
        said = set(index_terms(text).split())
        return all(any(_are_forms(word, other) for other in said) for word in asked)


def _are_forms(one: str, other: str) -> bool:
    root = shared_opening(one, other)
    return one == other or root >= max(_SHORTEST_ROOT, max(len(one), len(other)) - _LONGEST_ENDING)
