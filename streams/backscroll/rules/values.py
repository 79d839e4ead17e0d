"""Where an attribute's value ends, and whether it is the kind of value that the attribute takes.

"Our database is Postgres" gives one; "our database is slow" and "our database is 40 GB" do not.
"""

import re

from backscroll.rules import vocabulary as known
from backscroll.rules.vocabulary import CAPITAL, CLOCK, DAY, WEEKDAY, any_of, pattern

_AFTERTHOUGHT = any_of("""
    now nowadays these_days because since but which who where when so as not instead rather from_now
    going_forward starting again though by_the_way btw with last this today yesterday recently currently
    actually please due_to every_(?:day|morning|week) each_(?:day|morning|week) lol
""")
_END = pattern(
    rf"[,;:!] |\. | \(| [-–—] | [^\w\s$€£#`\"'“~/@&+-]|(?<=\w) {_AFTERTHOUGHT}"
    rf"|(?<=\w) (?:and|in|on|at|for|after|to|a|two|three) (?!{CAPITAL}|\d|the {CAPITAL}|{WEEKDAY}|noon)"
)
_NAME_END = pattern(rf" (?:in|on|at|for) (?:\d|{DAY})| \d+ \w+ ago")
# "100 for free accounts" and "1,000 for paid ones" are both true.
_QUALIFIED = pattern(
    r"[^,;(]*? (?:for (?!now|the time being)|when|while|during|except|locally|this (?:week|time|month|once)"
    r"|(?:in|on) (?:staging|prod|dev|test|local|my |weekends|summer|winter)"
    rf"|at (?:work|home)|(?<!\bto )on {WEEKDAY})"
)
_PART_TIME = pattern(
    rf".* (?:when|while|during|on (?:weekends|{WEEKDAY}(?<=s))|in (?:the )?(?:summer|winter))"
)
_ONE_OFF = pattern(r".+ (?:today|tomorrow|tonight|next week)\b")

_DESCRIPTION = re.compile(
    any_of("""
        not no never it this that these those them you your there here what when how why because like in on
        at to of for with from up down out off over back very too so quite pretty still always also a_bit
        one_of broken slow fast buggy laggy gone dead busy sick late wrong expensive cheap free open hard
        easy great good bad fine ok awesome amazing home night work fear hope myself my his her their our me
        him us different tbd old new no_longer kind_of kinda full heavy terrible awful written made built
        better worse
    """)
    + r"|[a-z]{2,}(?:[^e\W]ed|able|ful|less|ous)\b"
)
_NATIONALITY = pattern(
    r"(?:\w{3,}ese|(?:engl|span|brit|ir|pol|swed|dan|scott|turk|finn|jew)ish|french|dutch|greek|swiss|thai"
    r"|(?:americ|germ|itali|indi|brazili|canadi|mexic|russi|australi|kore|nigeri|ukraini)an|catholic|muslim)$"
)
_AMOUNT = pattern(r"(?:about |around |approximately |(?-i:[A-Z]\w+) )?[`$€£¥~+v]?\d")
_IDENTIFIER = pattern(r"[`#/~@]|\S*\w[./@_:]+\w|\S*-\d|\d+ \w|localhost")
_PROPER = pattern(rf"(?:the )?[`\"“]?{CAPITAL}(?!\w*'s \b(?-i:[a-z]))|`")
_ARTICLE = pattern(r"^an? ")
_UNCAPITALISED_NAME = re.compile(r"(?!an? |the )\w+(?: \w+)?")
_OPENINGS = {
    "day": pattern(rf"(?:(?:due|(?:scheduled|set|planned) for) )?(?:(?:on|in|by) )?(?:every )?(?={DAY})"),
    "time": pattern(rf"(?:(?:daily|nightly|every (?:day|night|morning)) )?(?:at )?(?={CLOCK})|at (?=\d\d?$)"),
}
_DATE_COMMA = re.compile(r", (?=\d|[A-Z][a-z]+ \d)")
_PASTIMES = frozenset({"hobby", "activity", "sport", "pastime", "exercise", "workout", "season"})
_MODELS = frozenset({"car", "phone", "laptop"})
_DEPARTMENTS = frozenset({"sales", "marketing", "engineering", "product", "support", "finance", "hr", "qa"})


def trimmed(rest: str) -> str:
    return _END.split(rest, maxsplit=1)[0]


def favourite(head: str, rest: str) -> str | None:
    value = trimmed(rest)
    doing = value.islower() and value.partition(" ")[0].endswith("ing") and head not in _PASTIMES
    return None if doing or _describes(value) or _QUALIFIED.match(rest) else value


def of_attribute(head: str, rest: str, clause: str) -> str | None:
    """Return the value that `rest` gives to the attribute `head`."""
    value = trimmed(rest)
    if head in _MODELS:
        value = _ARTICLE.sub("", value)
    fits = (
        (head in known.MEASURED and _AMOUNT.match(value))
        or (head in known.LOCATED and _IDENTIFIER.match(value))
        or (head in known.NAMED and value in known.PRODUCT_NAMES)
        or (head in known.NAMED and _PROPER.match(value) and not _describes(value))
        or (head.endswith("name") and is_name(value, clause))
    )
    nationality = head != "language" and _NATIONALITY.match(value)
    return value if fits and not nationality and not _QUALIFIED.match(rest) else None


def moment(rest: str) -> tuple[str, str] | None:
    """Return "day" or "time", and its value."""
    for attribute, opening in _OPENINGS.items():
        if found := opening.match(rest):
            value = _DATE_COMMA.sub(" ", rest[found.end() :])
            return None if _QUALIFIED.match(value) or _ONE_OFF.match(value) else (attribute, trimmed(value))
    return None


def of_person(attribute: str, rest: str, clause: str) -> str | None:
    """Return somebody's home town, employer or job."""
    value = _NAME_END.split(trimmed(rest))[0]
    if _PART_TIME.match(rest) or re.match(f"(?:{DAY})$", value.lower()):
        return None
    if attribute == "job":
        return value
    if attribute == "employer":
        return value if is_name(value, clause) and not _ONE_OFF.match(rest) else None
    words = value.split()
    if not words or words[0].lower() in known.PRODUCT_NAMES | _DEPARTMENTS or value.lower().endswith("team"):
        return None
    return value if is_name(value, clause) else None


def is_name(value: str, clause: str) -> bool:
    """Somebody who types no capitals at all gets the benefit of the doubt for one or two words."""
    if _describes(value):
        return False
    if _PROPER.match(value):
        return True
    return clause.islower() and " to " not in clause and bool(_UNCAPITALISED_NAME.fullmatch(value))


def _describes(value: str) -> bool:
    return bool(_DESCRIPTION.match(value.lower() if value.isupper() and value != "US" else value))
