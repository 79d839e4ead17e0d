"""What is masked before text is stored or sent to a model: credentials, payment cards, both or nothing."""

import re
from collections.abc import Callable
from functools import cache

from backscroll.language.secrets import MASK, mask_secrets

Mask = Callable[[str], str]

# Inside a lookahead, so that a run of digits that is no card does not hide one that overlaps it.
_CARD = re.compile(
    r"""(?<![A-Za-z\d])(?<!\d[.-])(?=
      (?P<number>
          [2-6]\d{3}(?P<gap>[ \u00a0.-])(?:\d{4}(?P=gap)\d{4}(?P=gap)\d{4}|\d{6}(?P=gap)\d{4,5})
        | [2-6]\d{13,15} | 4\d{12} | (?:4\d|62)\d{17}
      )(?![A-Za-z\d])
      (?P<tail>(?P=gap)\d{3}(?!\d))?
    )""",
    re.VERBOSE,
)


def mask_cards(text: str) -> str:
    """Replaces each number that has a card's shape and passes the Luhn check."""
    pieces: list[str] = []
    copied = 0
    for match in _CARD.finditer(text):
        # Three more digits may be the end of a long number, or a security code.
        readings = (match["number"] + (match["tail"] or ""), match["number"])
        if match.start() >= copied and any(map(_passes_luhn, readings)):
            pieces += text[copied : match.start()], MASK
            copied = match.start() + len(readings[0])
    return "".join(pieces) + text[copied:]


def _passes_luhn(number: str) -> bool:
    digits = [int(character) for character in reversed(number) if character.isdecimal()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


@cache
def masker(kinds: str) -> Mask:
    """`kinds` is the value of `BACKSCROLL_MASK`."""
    steps = [step for kind, step in (("credentials", mask_secrets), ("cards", mask_cards)) if kind in kinds]

    def mask(text: str) -> str:
        for step in steps:
            text = step(text)
        return text

    return mask
