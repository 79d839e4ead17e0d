"""Function and question words, folded as search terms are."""


def word_set(words: str) -> frozenset[str]:
    """Return the words of a space-separated list."""
    return frozenset(words.split())


ENGLISH = word_set("""
    a about also am an and any are arent as at be been being both but by can cant could couldnt did didnt do
    does doesnt doing dont ever for from had has hasnt have havent having he her hers herself him himself his
    how i if in into is isnt it its itself just many me might much my myself no nor not of on or our ours
    please shall she should so some such than that the their theirs them themselves then there these they this
    those to too us very was wasnt we were werent what whats when where whether which while who whom whose why
    will with wont would you your yours yourself
""")
SPANISH = word_set("""
    a adonde al como con cual cuales cuando cuanta cuantas cuanto cuantos de del donde e el ella ellas ellos
    en era es esa esas ese eso esos esta estaba estan estas este esto estos fue fueron ha han has hay he la
    las le les lo los me mi mis muy no nos nosotros nuestra nuestras nuestro nuestros o para pero por porque
    que quien quienes se ser si sobre son su sus te tu tus un una unas unos usted y ya yo
""")
PORTUGUESE = word_set("""
    a ao aonde aos as com como da das de dela dele do dos e ela elas ele eles em era essa esse esta estao
    estava este eu foi foram ha isso isto ja lhe mas me meu meus minha minhas muito na nao nas no nos nossa
    nossas nosso nossos num numa o onde os ou para pela pelo por porque quais qual quando quanta quantas
    quanto quantos que quem sao se ser seu seus sobre sua suas te um uma umas uns voce
""")

# Searches keep the words below. They only tell what a question is about from how it is put.
GERMAN = word_set("""
    was wer wen wem wo woher wohin wann wie warum welche welcher welches welchen ist sind war hat haben heisst
    der die das den dem des ein eine einen von vom im in am an bei fur zu mit
""")
FRENCH = word_set("qui que quoi quel quelle ou quand comment est ce le la les l d de du des un une")
CHINESE = word_set("""
    什么时候 为什么 什么 怎么样 怎么 如何 哪里 哪儿 哪个 哪些 哪 多少 多久 几 谁
    那里 这个 那个 我们 你们 他们 我 你 他 她 的 了 是 在 有 吗 呢 吧 和 对 给 应该
""")
