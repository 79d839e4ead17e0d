"""Everyday words that a question and its answer use for one another."""

from backscroll.language.matching import stem

_GROUPS = """
    choose chose chosen pick decide opt
    big biggest large largest top
    customer client
    cost price fee
    prod production live
    dev development
    db database
    repo repository
    doc documentation
    url link address
    password passphrase passcode key code
    wifi wireless
    phone mobile cell
    plan tier subscription
    favourite favorite fav fave preferred
"""
_SYNONYMS = {stem(word): frozenset(line.split()) for line in _GROUPS.splitlines() for word in line.split()}


def synonyms(stemmed: str) -> frozenset[str]:
    """The words, not their stems. Empty for most."""
    return _SYNONYMS.get(stemmed, frozenset())
