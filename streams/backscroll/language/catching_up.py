"""Tells a question that names a period and no subject, such as "What happened yesterday?"."""

import re
from datetime import datetime

from backscroll.language.dates import find_dates
from backscroll.language.dates.periods import Period
from backscroll.language.folding import fold
from backscroll.language.stopwords import word_set

# In English, Spanish, Portuguese and Chinese. Any word outside these lists is a subject.
_NEWS = word_set("""
    happen happens happened happening occurred new news up going went miss missed catch fill recap summary
    summarise summarize digest overview rundown update updates highlights change changed changes decide
    decided decisions discuss discussed talk talked say said do done place
    paso pasado pasaron pasando ocurrio ocurrido sucedio sucedido nuevo novedad novedades perdi perdido
    resumen resume resumeme resumir ponme hubo cambio cambios decidio decidimos decisiones hablo hablamos
    dijo hicimos
    aconteceu acontecido acontecendo ocorreu houve rolou passou novo novidade novidades resumo resuma atualize
    mudou mudancas decidiu decidido decisoes falou falamos discutido discutimos dito fizemos
    发生 错过 总结 回顾 汇总 摘要 进展 动态 消息 新 变化 决定 讨论 聊 说 做 事
""")
_SINCE = word_set("since desde 以来 自从 至今")
_ASKER = word_set("i yo eu 我")
_MISSING = word_set("miss missed perdi perdido 错过")
_FILLER = word_set("""
    what whats anything something everything all any a an the did does has have had is are was were been
    there here we us me you people everyone can could would please give tell show get got took so hey hi
    important interesting much else quick short brief in on of for from at over during about with and
    que algo alguna todo lo el la los las un una ha han hay he se nos aqui de del en al dia durante por favor
    puedes dame dime hazme haz cuentame cuales fueron importante y
    o alguma coisa tudo os as um uma foi foram tem teve ha da do dos das em no na nos nas sobre pode faca
    diga conte quais e
    什么 什麼 哪些 啥 有 都 了 的 吗 呢 些 过 是 在 从 一下 请 给我 帮我 我们 大家 这里 事情 重要 没有
""")

_KNOWN = _NEWS | _SINCE | _ASKER | _FILLER
# Chinese has no spaces, so its known words are matched longest first, and anything else a letter at a time.
_UNSPACED = sorted((word for word in _KNOWN if not word.isascii()), key=len, reverse=True)
_WORD = re.compile(rf"{'|'.join(_UNSPACED)}|[a-z]+|\w")
_LONGEST_QUESTION = 200


def period_asked_about(question: str, today: datetime) -> Period | None:
    """None for any other question, and for a period that has not begun."""
    phrases = find_dates(question, today) if len(question) <= _LONGEST_QUESTION else []
    if not phrases:
        return None
    for phrase in reversed(phrases):
        question = f"{question[: phrase.start]} {question[phrase.end :]}"
    words = set(_WORD.findall(fold(question).replace("'", "")))
    # "What did I miss?" asks about the others, and "What did I do?" about me.
    if not words <= _KNOWN or not words & _NEWS or (words & _ASKER and not words & _MISSING):
        return None
    first = min(phrase.first for phrase in phrases)
    last = today.date() if words & _SINCE else max(phrase.last for phrase in phrases)
    return Period(first, min(last, today.date())) if first <= today.date() else None
