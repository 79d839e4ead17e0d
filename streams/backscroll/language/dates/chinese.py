"""Chinese date phrases, simplified and traditional."""

from backscroll.language.dates import resolvers as means
from backscroll.language.dates.grammar import Found, Language, numbered
from backscroll.language.dates.periods import Period, Unit, containing

_DIGITS = "零一二三四五六七八九"


def _written(number: int) -> str:
    tens, ones = divmod(number, 10)
    return (_DIGITS[tens] if tens > 1 else "") + ("十" if tens else "") + (_DIGITS[ones] if ones else "")


def _relative_year(found: Found) -> Period:
    return containing(found.today, Unit.YEAR, found["relyear"])


def _half_year(found: Found) -> Period | None:
    whole = means.year(found) if found.has("year") else _relative_year(found)
    return whole and containing(whole.first, Unit.HALF_YEAR, found["half"])


_NUMBERS = {_written(number): number for number in range(1, 100)}
_YEARS = {
    "".join(_DIGITS[int(digit)] for digit in str(year)).replace("零", zero): year
    for year in range(1950, 2050)
    for zero in "零〇"
}
_YEAR = "(?:<year> ?年|<relyear>)"
_WEEK = "(?:周|週|星期|礼拜|禮拜)"
_WHOLE_NUMBER = f"(?<![{_DIGITS}十百千万两几第])"
# A month after a year that was not understood, or in the lunar calendar, is not this year's.
_MONTH = f"(?:{_YEAR} ?|(?<![年历曆]){_WHOLE_NUMBER})<monthnumber> ?月"
# 上 and 下 also end words: 马上 (at once), 一下 (briefly), 以下 (below).
_REL = "(?<![马馬晚早以一线線网網加剩])<rel>[个個]?"
_COUNTED = f"{_WHOLE_NUMBER}<count> ?(?:[个個]|(?!月))<unit>"

CHINESE = Language(
    words={
        "named": numbered(
            "大前天 前天 昨天|昨日|昨晚 今天|今日|今晚|今早 明天|明日|明晚|明早 后天|後天 大后天|大後天", -3
        ),
        "rel": numbered("上上 上|过去|過去|最近 这|這|本 下|未来|未來 下下", -2),
        "relyear": numbered("前年 去年 今年 明年 后年|後年", -2),
        "unit": numbered("天 周末|週末 周|週|星期|礼拜|禮拜", 0) | numbered("月 季度 半年 年", Unit.MONTH),
        "weekday": numbered("一 二 三 四 五 六 日|天", 0),
        "half": numbered("上半年 下半年", 0),
        "count": _NUMBERS | {"两": 2, "兩": 2},
        "day": {word: value for word, value in _NUMBERS.items() if value <= 31},
        "monthnumber": {word: value for word, value in _NUMBERS.items() if value <= 12},
        "year": _YEARS,
    },
    rules=[
        ("(?<![《如之以目提说說证证聪聰])<named>(?!头条|頭條|性)", means.named_day),
        ("(?<![过過失之以目提说說])<relyear>(?![轻輕龄齡])", _relative_year),
        (f"{_YEAR}<half>", _half_year),
        (f"{_REL}(?!半年|年)<unit>(?![期围圍边邊亮])", means.calendar_unit),
        (f"{_REL}{_WEEK}<weekday>", means.weekday_in_week),
        (f"{_REL}(?=月)<unit><day>[日号號]", means.narrowed(means.calendar_unit, means.day_within)),
        (f"(?<![每上下]){_WEEK}<weekday>(?![次起些直下])", means.weekday_by_tense),
        (f"(?![上下本])<rel>的? ?{_COUNTED}", means.rolling),
        (f"{_COUNTED}[以之]?前", means.ago),
        (f"{_COUNTED}[以之]?[后後]", means.hence_unless_past),
        (f"{_MONTH} ?<day> ?[日号號]", means.day_of_month),
        (f"{_MONTH}份?", means.month),
        ("<year> ?年(?![代前后後])", means.year),
    ],
    modifiers=[],
    past="了|[过過](?!去)|已[经經]",
    future="要|将|將|(?<![开開])[会會](?![议議])|打算|计划|計劃|准备|準備",
    not_after=r"每[个個]?\Z",
    not_before="的?最[后後]|的?第|初[一二三四五六七八九十]",
    ranges="…[到至~-]",
    spaced=False,
)
