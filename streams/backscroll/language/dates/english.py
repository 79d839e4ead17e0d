"""English date phrases, and those written in digits alone."""

from backscroll.language.dates import resolvers as means
from backscroll.language.dates.grammar import Language, numbered
from backscroll.language.verbs import PAST_TENSE

_ONES = "one two three four five six seven eight nine"
_FIRSTS = "first second third fourth fifth sixth seventh eighth ninth"
_COUNTS = (
    numbered(
        f"{_ONES} ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty"
    )
    | {f"twenty{gap}{word}": value for word, value in numbered(_ONES, 21).items() for gap in " -"}
    | {"a": 1, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "ninety": 90}
)
_ORDINALS = (
    numbered(f"{_FIRSTS} tenth eleventh twelfth thirteenth fourteenth fifteenth sixteenth seventeenth")
    | numbered("eighteenth nineteenth twentieth", 18)
    | {f"twenty{gap}{word}": value for word, value in numbered(_FIRSTS, 21).items() for gap in " -"}
    | numbered("thirtieth thirty-first|thirty_first", 30)
)

_DAY = "<day>(?:st|nd|rd|th)?"
_YEAR = r"(?:(?:,? ?| of )<year>|,? (?:of )?<relyear> year)"
# A number followed by one of these is an amount.
_NO_AMOUNT = (
    r"(?! ?(?:ms|[kmg]i?b|px|rpm|[km]?hz|km|usd|eur|am|pm|people|feet|ad|bc)\b)"
    r"(?! (?!(?:was|is|as|has|this|his|its|us|thanks|plus|unless|does)\b)[a-z]+s\b)"
)
# "May" is a verb too, so the only words that can follow the month are those that cannot follow the verb.
_NO_VERB = (
    r"(?:(?<!may)|(?! [a-z])|(?= (?:at|and|in|on|for|to|is|was|the|with|but|so|when|because|from|until|i|we"
    r"|after|before|by|as|last|this|next)\b))"
)
_NO_COPULA = "".join(
    f"(?<!{word} )"
    for word in (r"\bis", r"\bare", r"\bam", r"\bbe", "'m", "'re", "feel", r"\bget", "gets", "getting")
)
_MOODS = "excited|stressed|worried|concerned|interested|tired|scared|thrilled|pumped|stoked|supposed|expected"
_NO_OWNER = "".join(f"(?<!\\b{word} )" for word in ("the", "my", "his", "her", "our", "your", "their", "its"))

ENGLISH = Language(
    words={
        "named": numbered(
            "day_before_yesterday yesterday|last_night "
            "today|tonight|this_morning|this_afternoon|this_evening tomorrow|tmrw day_after_tomorrow",
            -2,
        ),
        "rel": numbered("last|past|this_past|this_last this|current next|coming|upcoming|this_coming", -1),
        "relyear": numbered("last this next", -1),
        "unit": numbered(
            "day|days weekend|weekends week|weeks fortnight month|months quarter|quarters half year|years", 0
        ),
        "weekday": numbered(
            "monday tuesday|tues wednesday thursday|thurs friday|fri saturday sunday",
            0,
        ),
        "month": numbered(
            "january|jan february|feb march|mar april|apr may june|jun july|jul august|aug "
            "september|sept|sep october|oct november|nov december|dec"
        ),
        "season": numbered("spring summer autumn|fall winter"),
        "count": _COUNTS,
        "day": _ORDINALS,
        "nth": numbered("first second third fourth") | {"last": -1, "final": -1},
        "twice": {"before last": -2, "after next": 2},
        "side": {"before": -1, "after": 1, "from": 1},
    },
    rules=[
        (r"<year>(?P<mark>[-/])<monthnumber>(?P=mark)<day>(?:t\d\d:[\d:.]{2,15}z?)?", means.day_of_month),
        (r"<day>(?P<mark>/|-|(?<=\d\d)\.(?=\d\d))<day2>(?P=mark)<year>", means.numeric_date),
        ("(?:the )?<unit> <twice>", means.unit_twice_removed),
        ("(?<!usa )<named>", means.named_day),
        (f"{_NO_OWNER}<rel> <unit>(?<!s)(?<!half)(?! of\\b)", means.calendar_unit),
        ("the (?=current|coming|upcoming)<rel> <unit>(?<!s)(?<!half)", means.calendar_unit),
        ("(?:the|this|these) (?=past)<rel> <unit>(?<!s)(?<!half)", means.rolling),
        ("(?:(?<=in )|(?<=over )|(?<=for ))the (?=last|next)<rel> <unit>(?<!s)(?! of\\b)", means.rolling),
        ("(?:the )?<rel> <count> <unit>(?! of\\b)", means.rolling),
        ("(?<=the )<count> <rel> <unit>(?! of\\b)", means.rolling),
        ("<count> <unit> (?:ago|back(?! to| and|-))", means.ago),
        ("<count> <unit> from now", means.hence),
        (
            "(?<!time )(?<!\\bit )(?<!once )in <count> <unit>(?:'? time)?(?! (?:of|from|after|before|or)\\b)",
            means.hence_unless_past,
        ),
        (f"{_NO_OWNER}<rel> <weekday>(?! (?:of|in)\\b(?! (?:the|a|my|our)\\b))", means.relative_weekday),
        ("<rel> week,? (?:on )?<weekday>", means.weekday_in_week),
        ("(?:(?<=by )|(?<=due )|(?<=until )|(?<=coming )|(?<=before ))<weekday>", means.coming_weekday),
        ("(?:(?<=\\bon )|(?<=since )|(?<=see you ))<weekday>(?! the \\w)", means.weekday_by_tense),
        ("(?:this|the) (?:up)?coming <weekday>", means.coming_weekday),
        (f"(?:the )?{_DAY}[ -](?:of )?<month>(?:-(?=\\d))?(?:{_YEAR}|{_NO_VERB})", means.day_of_month),
        (
            f"(?!may (?:first|second) [a-z])<month>\\.? (?:the )?{_DAY}(?:{_YEAR}|{_NO_AMOUNT})",
            means.day_of_month,
        ),
        (f"<month> {_DAY}(?: ?[-–] ?| to )<day2>(?:st|nd|rd|th)?{_YEAR}?", means.days_of_month),
        (f"{_DAY}(?: ?[-–] ?| to )<day2>(?:st|nd|rd|th)? <month>{_YEAR}?", means.days_of_month),
        (f"<month>{_YEAR}", means.month),
        ("(?:in|during|since|until|(?:early|late|mid|end of|start of))[ -]<month>(?!'s|,? \\d)", means.month),
        (f"(?:early|late|mid)-<month>{_YEAR}", means.month),
        ("(?:(?<=week of )|(?<=weekend of )|(?<=half of ))<month>(?!,? \\d)", means.month),
        (f"{_NO_OWNER}<rel> <month>{_NO_VERB}(?!,? \\d)", means.month),
        (f"(?:from|between) <month> (?:to|and|through|until) <month2>(?:{_YEAR}|(?! \\d))", means.months),
        ("q<count> (?:of )?<year>", means.quarter),
        (f"{_NO_OWNER}<rel> <season>(?! boot)", means.season),
        (f"<season>{_YEAR}", means.season),
        (
            "(?:(?<=\\bin )|(?<=since )|(?<=during )|(?<=year )|(?<=early )|(?<=late )|(?<=until )"
            "|(?<=half of )|(?<=end of )|(?<=week of )|(?<=quarter of )|(?<=month of ))"
            f"(?=19|20)(?!2048)<year>{_NO_AMOUNT}",
            means.year,
        ),
        (
            f"(?:from|between) (?=19|20[0-3])<year> (?:to|and) (?=19|20[0-3])<year2>{_NO_AMOUNT}",
            means.year,
        ),
    ],
    modifiers=[
        ("(?:the )?<nth> (?:<count> )?<unit> (?:of|in)", means.nth_part),
        ("(?:(?:this|last|next) )?<weekday>(?:,| of)?", means.weekday_within),
        (f"the {_DAY}(?: day)? of", means.day_within),
        ("(?<!for )<count> <unit> <side>", means.counted_from),
        ("the <unit> <side>", means.unit_beside),
        ("(?:the )?(?:last )?<weekday> (?!from)<side>", means.weekday_beside),
    ],
    # After a form of "be" or "feel", a word in -ed describes the present.
    past=rf"\b(?:{_NO_COPULA}(?!{_MOODS}){PAST_TENSE}|was|were|did|didn't|wasn't|been|since)\b",
    future=r"'ll\b|\b(?:will|won't|shall|going to|gonna|let's|due|see you|can't wait|plan(?:ning)? (?:to|on)"
    r"|(?:re)?scheduled|planned|booked|invited|slated|set for|got an?|(?:can|could) (?:we|you)|deadline"
    r"|upcoming|need to|have to)\b|(?:\b(?:am|is|are)|'m|'re) \w+ing\b",
    not_after=r"\b(?:every|each|black|good|cyber|version|port|half|hundred"
    r"|thousand|and a|(?:\d|two|three) (?:or|to)"
    r"|(?:day|week|month|year)s? (?:before|after|from|starting|starting from|and)|[a-z]+ty"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day(?: of)?) \Z",
    not_before=r" (?:(?:nine|seven|eigh)teen|two thousand|twenty|of \d\d\b|before last|after next|week\b"
    r"|(?:morning|afternoon|evening|night)s\b)",
    ranges=r"from … (?:to|until|through) |between … and ",
)
