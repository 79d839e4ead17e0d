"""Spanish date phrases. Seasons are left alone: the language is spoken in both hemispheres."""

from backscroll.language.dates import resolvers as means
from backscroll.language.dates.grammar import Language, numbered

_NUMBERS = numbered(
    "un|uno|una|primero dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce quince "
    "dieciseis diecisiete dieciocho diecinueve veinte veintiuno "
    "veintidos veintitres veinticuatro veinticinco "
    "veintiseis veintisiete veintiocho veintinueve treinta treinta_y_uno"
)
_YEAR = r"(?:,? (?:del? )?<year>| (?:del|de) <relyear>)"
_DAY = r"<day>(?:\.?[º°])?"
# Without "el" or "la", "último" ends a series; with "de" after it too.
_NO_SERIES = r"(?! del?\b)"
# "La mañana" is the morning.
_NOT_MORNING = "".join(
    f"(?<!\\b{word} )" for word in ("la", "una", "cada", "esa", "media", "buena", "aquella")
)

SPANISH = Language(
    words={
        "named": numbered(
            "anteayer|antier|antes_de_ayer ayer|anoche hoy|esta_noche|"
            "esta_tarde|esta_manana manana pasado_manana",
            -2,
        ),
        "rel": numbered(
            "pasado|pasada|pasados|pasadas|ultimos|ultimas este|esta "
            "proximo|proxima|proximos|proximas|que_viene|entrante",
            -1,
        ),
        "relyear": numbered("ano_pasado este_ano proximo_ano|ano_que_viene|ano_proximo", -1),
        "unit": numbered(
            "dia|dias fin_de_semana|finde semana|semanas quincena mes|meses "
            "trimestre|trimestres semestre ano|anos",
            0,
        ),
        "weekday": numbered("lunes martes miercoles jueves viernes sabado domingo", 0),
        "month": numbered(
            "enero febrero marzo abril mayo junio julio agosto septiembre|"
            "setiembre octubre noviembre diciembre"
        ),
        "count": _NUMBERS,
        "day": _NUMBERS,
        "nth": numbered("primer|primera|primeros|primeras segundo|segunda tercer|tercera cuarto|cuarta")
        | dict.fromkeys(("ultimo", "ultima", "ultimos", "ultimas"), -1),
        "side": {"antes de": -1, "antes del": -1, "despues de": 1, "despues del": 1, "a partir de": 1},
    },
    rules=[
        (f"{_NOT_MORNING}<named>(?! en dia)", means.named_day),
        ("(?:la )?<rel> <unit>(?<!as)(?<!os)(?<!ses)", means.calendar_unit),
        ("(?:la )?<unit>(?<!as)(?<!os)(?<!ses) (?!est)<rel>", means.calendar_unit),
        (f"<rel> <count> <unit>{_NO_SERIES}", means.rolling),
        (f"<count> <rel> <unit>{_NO_SERIES}", means.rolling),
        ("(?<=s )<count> <unit> <rel>", means.rolling),
        ("hace <count> <unit>", means.ago),
        ("<count> <unit> atras", means.ago),
        ("dentro de <count> <unit>(?! a partir)", means.hence),
        ("en <count> <unit>(?! (?:de|a partir)\\b)", means.hence_unless_past),
        ("<rel> <weekday>(?! \\d)", means.relative_weekday),
        ("<weekday> (?!est)<rel>", means.relative_weekday),
        ("(?<=para el )<weekday>(?! \\d)", means.coming_weekday),
        ("(?<=\\bel )(?<!para el )<weekday>(?! \\d| el\\b)", means.weekday_by_tense),
        (f"{_DAY} (?:de )?<month>{_YEAR}?", means.day_of_month),
        (f"{_DAY} al <day2> de <month>{_YEAR}?", means.days_of_month),
        (f"<month>{_YEAR}", means.month),
        ("(?:(?<=\\ben )|(?<=desde )|(?<=semana de )|(?<=mes de )|(?<=finales de ))<month>", means.month),
        (f"(?:de|desde|entre) <month> (?:a|hasta|y) <month2>{_YEAR}?", means.months),
        ("(?:en|desde|durante|el ano) (?:el )?(?=19|20)<year>(?! [a-z]{3,}s\\b)", means.year),
    ],
    modifiers=[
        ("(?:la |el |los |las )?<nth> (?:<count> )?<unit> del?", means.nth_part),
        ("(?:(?:este|proximo|pasado) )?<weekday>(?:,| del?)?", means.weekday_within),
        (f"{_DAY} del?", means.day_within),
        ("<count> <unit> <side>", means.counted_from),
    ],
    past=r"\b(?:fui|fue|fuimos|fueron|estuv\w+|tuv\w+|hi[cz]\w+|vino|dijo"
    r"|\w{2,}(?:aron|ieron|aste|iste|aba))\b"
    r"|\w\w(?<!r)[éó]\b|\w\wí\b(?<!aquí)(?<!allí)",
    future=r"\b(?:voy|vas|va|vamos|van|nos vemos)\b|\wr(?:é|á|ás|án|emos)\b",
    not_after=r"\b(?:cada|todos los|medio|(?:dias?|semanas?|mes|meses|anos?) (?:y|\w+ del?)) \Z",
    not_before=r" (?:y medi[oa]|y \w+ (?:dia|semana|mes)|(?:del? )?(?:dos )?mil\b|del? \d\d\b)|, \d\d\b(?!:)",
    ranges=r"(?:del?|desde|desde el) … (?:al?|hasta|hasta el) |entre (?:el )?… y (?:el )?",
)
