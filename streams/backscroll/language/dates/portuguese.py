"""Portuguese date phrases. Seasons are left alone: the language is spoken in both hemispheres."""

from backscroll.language.dates import resolvers as means
from backscroll.language.dates.grammar import Language, numbered

_ONES = "um|uma dois|duas tres quatro cinco seis sete oito nove"
_NUMBERS = (
    numbered(
        f"{_ONES} dez onze doze treze catorze|quatorze quinze dezesseis"
        "|dezasseis dezessete|dezassete dezoito "
        "dezenove|dezanove vinte"
    )
    | {f"vinte e {word}": value for word, value in numbered(_ONES, 21).items()}
    | {"primeiro": 1, "trinta": 30, "trinta e um": 31}
)
_WORKDAYS = numbered("segunda terca quarta quinta sexta", 0)
_YEAR = r"(?:,? (?:de )?<year>| (?:do |de |d)<relyear>)"
_DAY = r"<day>(?:\.?[º°])?"
# Without "-feira" a weekday is also an ordinal: "na segunda tentativa".
_NO_NOUN = r"(?:(?<=feira)|(?<=sabado)|(?<=domingo)|(?! (?!(?:as?|de|e|com|eu|vou|que|para|no|na)\b)\w))"

PORTUGUESE = Language(
    words={
        "named": numbered("anteontem ontem hoje|esta_noite|esta_manha amanha depois_de_amanha", -2),
        "rel": numbered(
            "passado|passada|ultimos|ultimas este|esta|neste|nesta|deste|desta "
            "proximo|proxima|proximos|proximas|que_vem",
            -1,
        ),
        "relyear": numbered("ano_passado este_ano proximo_ano|ano_que_vem", -1),
        "unit": numbered(
            "dia|dias fim_de_semana|final_de_semana semana|semanas quinzena mes|meses trimestre|trimestres "
            "semestre ano|anos",
            0,
        ),
        "weekday": {
            day + suffix: value for day, value in _WORKDAYS.items() for suffix in ("", "-feira", " feira")
        }
        | {"sabado": 5, "domingo": 6},
        "month": numbered(
            "janeiro fevereiro marco abril maio junho julho agosto setembro outubro novembro dezembro"
        ),
        "count": _NUMBERS,
        "day": _NUMBERS,
        "nth": numbered(
            "primeiro|primeira|primeiros|primeiras segundo|segunda terceiro|terceira quarto|quarta"
        )
        | dict.fromkeys(("ultimo", "ultima", "ultimos", "ultimas"), -1),
        "side": {"antes de": -1, "depois de": 1, "a partir de": 1},
    },
    rules=[
        ("<named>(?! em dia)", means.named_day),
        ("<rel> <unit>(?<!as)(?<!os)(?<!ses)", means.calendar_unit),
        ("<unit>(?<!as)(?<!os)(?<!ses) (?![nd]?est)<rel>", means.calendar_unit),
        ("<rel> <count> <unit>(?! d[eoa])", means.rolling),
        ("<count> <rel> <unit>(?! d[eoa])", means.rolling),
        ("(?:ha|faz) <count> <unit>(?: atras)?", means.ago),
        ("<count> <unit> atras", means.ago),
        ("(?:daqui a|daqui|dentro de) <count> <unit>", means.hence),
        ("em <count> <unit>(?! de\\b)", means.hence_unless_past),
        (f"<rel> <weekday>{_NO_NOUN}", means.relative_weekday),
        ("<weekday> (?![nd]?est)<rel>", means.relative_weekday),
        (f"(?<=\\bate )<weekday>{_NO_NOUN}", means.coming_weekday),
        (f"(?<=\\bn[oa] )<weekday>{_NO_NOUN}(?!,? dia)", means.weekday_by_tense),
        (f"{_DAY} (?:de )?<month>{_YEAR}?", means.day_of_month),
        (f"{_DAY} a <day2> de <month>{_YEAR}?", means.days_of_month),
        (f"<month>{_YEAR}", means.month),
        ("(?:(?<=\\bem )|(?<=desde )|(?<=semana de )|(?<=mes de )|(?<=final de ))<month>", means.month),
        (f"(?:de|entre) <month> (?:a|ate|e) <month2>{_YEAR}?", means.months),
        ("(?:em|desde|durante|no ano de) (?=19|20)<year>(?! [a-z]{3,}s\\b)", means.year),
    ],
    modifiers=[
        ("<nth> (?:<count> )?<unit>(?: d[eoa])?", means.nth_part),
        ("<weekday>(?:,| d[ae]|,? dia)?", means.weekday_within),
        (f"dia {_DAY}(?: d[eo])?", means.day_within),
        ("<count> <unit> <side>", means.counted_from),
    ],
    past=r"\b(?:fui|foi|fomos|foram|fiz|fez|tive|teve|estive|esteve|nasci"
    r"|\w{2,}(?:ei|[eiaá]ram|ámos|ava)(?<!rei)"
    r"|(?!estou)\w{3,}(?:ou|eu|iu))\b",
    future=r"\b(?:vou|vai|vamos|vão)\b|\wr(?:ei|á|ão|emos)\b",
    not_after=r"\b(?:cada|toda|todo|meio|(?:dias?|semanas?|mes|meses|anos?) (?:e|\w+ de)) \Z",
    not_before=r" (?:e mei[oa]|(?:de )?(?:dois )?mil\b|(?:de )?\d\d\b(?![:h]))",
    ranges=r"(?:de|desde) … (?:a|ate) |entre … e ",
)
