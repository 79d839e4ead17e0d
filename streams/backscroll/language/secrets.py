"""Masking of credentials pasted into a chat."""

import re
from collections.abc import Callable

MASK = "[secret]"

_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[^-]++|-(?!----))*+-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"|(?:(?:\s|\\n)*+[A-Za-z0-9+/=]{16,})*)"  # a paste that was cut short
)
_HAS_DIGIT_OR_CAPITAL = r"(?=[\w-]{0,40}[0-9A-Z])"
_PROVIDER_TOKEN = re.compile(
    rf"""(?<![\w-])(?:
        sk-{_HAS_DIGIT_OR_CAPITAL}(?=[\w-]{{0,60}}\w{{12}})[\w-]{{20,}}    # OpenAI, Anthropic and their like
      | (?:[sr]k_(?:live|test)|whsec)_\w{{16,}}                         # Stripe
      | gh[pousr]_\w{{20,}} | github_pat_\w{{22,}} | gl(?:pat|rt|dt)-[\w-]{{20,}}
      | (?:xox[abeoprs]|xapp)-\d[\w-]{{9,}}                             # Slack
      | (?:AKIA|ASIA)[A-Z0-9]{{16}}\b                                   # AWS
      | AIza[\w-]{{30,}} | ya29\.[\w-]{{20,}} | GOCSPX-[\w-]{{20,}}       # Google
      | (?:hf|npm|gsk|r8|dop_v1|shpat|lin_api|ntn|sbp)_[A-Za-z0-9]{{30,}}
      | (?:xai|pplx)-[A-Za-z0-9]{{30,}} | pypi-AgE[\w-]{{30,}} | hvs\.[\w-]{{24,}} | dckr_pat_[\w-]{{20,}}
      | (?:sy[tr]|m[ac]t|mar)_(?=\w{{0,80}}\d)(?=\w{{0,80}}[A-Z])\w{{30,}}   # Matrix
      | SG\.[\w-]{{16,}}\.[\w-]{{16,}}                                   # SendGrid
      | (?:bot)?\d{{8,10}}:AA[\w-]{{30,}}                                # Telegram
      | [MNO][\w-]{{23,27}}\.[\w-]{{6}}\.[\w-]{{27,}}                      # Discord
      | eyJ[\w-]{{8,}}+\.[\w-]{{8,}}+\.[\w-]*                             # JWT
    )""",
    re.VERBOSE | re.ASCII,
)
_TOKEN_HINT = re.compile(r"[\w.:-]{15}", re.ASCII)

_IN_URL = re.compile(
    r"(://[^\s/:@]{0,128}:|hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/)"
    r"((?<=:)[^\s/]{1,256}(?=@[\w\[])|(?<=/)[\w/-]{20,})"
)
_HEADER = re.compile(
    r"""(authorization["']?[ \t]{0,3}[:=][ \t]{0,3}["']?(?:bearer|basic|token|bot)[ \t]{1,3}|\bbearer )"""
    r"([\w.~+/=-]{7,}[\w=])",
    re.IGNORECASE | re.ASCII,
)
# A short flag means a password only to certain programs.
_COMMAND = re.compile(
    r"\b(?:(?P<curl>curl)|mysql[a-z]{0,8}|mariadb[a-z-]{0,8}) (?:\\\r?\n|(?! [|&;])[^\n])*+"
)
_FLAG_VALUE = r"""((?<=')[^'\n]{1,256}|(?<=")[^"\n]{1,256}|[^\s"'`]{1,256})"""
_CURL_USER = re.compile(
    rf"""(\s(?:-[a-zA-Z]{{0,4}}u ?|--(?:proxy-)?user[ =])["']?[^\s:]{{1,128}}:["']?){_FLAG_VALUE}"""
)
_MYSQL_PASSWORD = re.compile(rf"""(\s-p["']?)(?!\d+:\d|(?:rint|ath|erm|rune)\b){_FLAG_VALUE}""")

_PASSWORD = r"pass(?:word|wd|phrase|code)|(?<![a-z])pw|_pwd|_pass|contrase[ñn]a|senha|密码"
_KEY = (
    r"(?:api|access|secret|private|account|auth|signing|encryption|licen[sc]e)[ _-]?key"
    r"|secret|(?:api|access|auth|bearer|bot|refresh|session)[ _-]?token|(?P<vague>(?-i:_KEY)|token)"
)
_CLOSING_QUOTE = r"""(?:(?P=quote)|”|\r?\n```|(?(curly)"|(?!)))"""
# With only a space before it, a value must look like a password and not like the name of a method.
_MIXED_VALUE = (
    r"(?!(?:sha|md|argon|pbkdf|base|oauth|aes|rsa|utf|fido|ipv|win(?:dows)?|v)\d|\d+[a-z]+\b)"
    r"(?=[\w!@#$%^&*+]{6,64}+(?![-/(]|\.\w))(?=\S{0,63}\d)(?=\S{0,63}[a-z])"
)
_NAMED = re.compile(
    rf"""
    (?: (?P<password>{_PASSWORD}) | {_KEY} | authorization )
    (?: (?P<assigned>["']?[ \t]{{0,3}}(?:=>|:=|=(?!=))[ \t]{{0,3}} | ["']:[ \t]{{0,3}})
      | \*{{0,2}}[ \t]?[:：]\*{{0,2}}[ \t]{{0,3}}(?P<below>\r?\n[ \t]{{0,8}})?
      | [ ]?[是为][:：]?[ ]?
      | (?:[ ](?:for|to|of|on|de|del|do|da|para)(?:[ ][\w.@'-]{{1,40}}){{1,4}}?)?
        [ ](?:is|was|es|é|(?:(?:is|was|has[ ]been)[ ])?(?:changed|set|reset)[ ]to|to)
        (?:[ ](?:now|still))?(?::?[ ]|:?(?P<under>\r?\n))
      | (?<=--password)[ ]
      | (?(password)[ ]{_MIXED_VALUE}|(?!))
    )
    (?: (?P<quote>`{{1,3}}+|["']|(?P<curly>“)) (?:(?<=```)\w{{0,12}}\r?\n(?!```))?
        (?P<quoted>(?:(?!{_CLOSING_QUOTE}).){{1,256}}+) {_CLOSING_QUOTE}
      | (?P<bare>(?!=)(?:(?![&;,]\w{{1,40}}=)[^\s"'`\u3000-\u9fff\uff00-\uffef])++) )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_NAME_HINT = re.compile("pass|pw|key|secret|token|authorization|contrase|senha|密码")
_PLACEHOLDER = re.compile(
    r".*\[secret|[$%][{(]|\$[A-Z_]+\Z|[<{]|[*x.•…]+\Z|~?/[a-z]+/|\w+://|(?i:your|none\Z|null\Z|true\Z|false\Z)"
    r"|[a-z_][\w.]*[(\[]|[a-z_]+(?:\.[A-Za-z_]+)+\Z|(?i:password|[a-z_]+_(?:password|token|secret|key))\Z"
)
_UNLIKE_A_WORD = re.compile(r"\d|[a-z][A-Z]|[@#$%^&+=]|\w[!*_]\w")
# Words and short numbers, as in a column's or a style's name.
_IDENTIFIER = re.compile(
    r"[A-Z]{2,12}(?:_[A-Z]{2,12}){1,4}|"
    r"(?:--)?[A-Za-z][a-z]{1,14}(?:[A-Z][a-z]{2,14}|I[dD]|At|By|Of|[-_.:/#]{1,2}(?:[A-Za-z][a-z]{0,14}|ID|\d{1,4})){1,5}"
)
_SECRET_WORD = re.compile("secret|pass|key|token|change", re.IGNORECASE)
# What people say about a password, as opposed to the password.
_REMARK = re.compile(
    r"(?:\w+(?:ed|ing|ly|ble|ive|ous|ent|ant|al|ful|less|ary|ory|where|thing|time)|[\w-]+-\w+"
    r"|(?:in)?correct|invalid|(?:in)?secure|strong(?:er)?|simple|complex"
    r"|unknown|hidden|stolen|forgotten|broken"
    r"|secret|private|public|random|default|enough|longer|shorter"
    r"|string|unique|useless|stupid|written|failure"
    r"|change|access|unlock|continue|install|connect|proceed|anyway|please|though|either|better|\w+self)",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"[.!]?[ \t\r]{0,3}(?:\n|\Z)|[.,] ")
_LINE_END = re.compile(r"[ \t\r]{0,3}(?:\n|\Z)")
_MEASURE = re.compile(r"\d{1,3}(?:[-+][\w-]*)?")
_MIN_PASSWORD_LENGTH = 4
_MIN_WORD_PASSWORD_LENGTH = 6
_MIN_KEY_LENGTH = 8
# A run of letters this long is no word of a sentence.
_MIN_PASSPHRASE_LENGTH = 20
# How much of a harmless value is searched again for a credential's name. The bound keeps the time linear.
_RESCANNED_LENGTH = 64


def mask_secrets(text: str) -> str:
    """Return `text` with each credential in it replaced by `[secret]`."""
    if "-----BEGIN" in text:
        text = _PRIVATE_KEY.sub(MASK, text)
    if _TOKEN_HINT.search(text):
        text = _PROVIDER_TOKEN.sub(MASK, text)
    if "/" in text:
        text = _IN_URL.sub(_mask_value_if(lambda value: not value.startswith(("$", "<", "{"))), text)
    lowered = text.lower()
    if "bearer" in lowered or "authorization" in lowered:
        text = _HEADER.sub(_mask_value_if(_UNLIKE_A_WORD.search), text)
    if "curl " in text or "mysql" in text or "mariadb" in text:
        text = _COMMAND.sub(_mask_flags, text)
    if _NAME_HINT.search(lowered):
        text = _mask_named(text)
    return text


def _mask_value_if(is_secret: Callable[[str], object]) -> Callable[[re.Match[str]], str]:
    return lambda match: match[1] + MASK if is_secret(match[2]) else match[0]


def _mask_flags(command: re.Match[str]) -> str:
    flag = _CURL_USER if command["curl"] else _MYSQL_PASSWORD
    return flag.sub(_mask_value_if(lambda value: not _PLACEHOLDER.match(value)), command[0])


def _mask_named(text: str) -> str:
    pieces: list[str] = []
    copied = position = 0
    while match := _NAMED.search(text, position):
        value = match["quoted"] or match["bare"].rstrip(".,;:?)]}")
        start = match.start("quoted" if match["quote"] else "bare")
        if value and not _PLACEHOLDER.match(value) and _is_credential(value, match):
            pieces += text[copied:start], MASK
            copied = position = start + len(value)
        else:
            position = max(start, match.end() - _RESCANNED_LENGTH)
    return "".join(pieces) + text[copied:]


def _is_credential(value: str, match: re.Match[str]) -> bool:
    """Judge a value by how it was introduced: prose needs more evidence than an assignment."""
    if match["below"] or match["under"]:
        # The next line may as well be a new sentence, a list's first item or a command.
        alone = " " not in value and _LINE_END.match(match.string, match.end())
        if not (alone and len(value) >= _MIN_WORD_PASSWORD_LENGTH and _UNLIKE_A_WORD.search(value)):
            return False
    # Many things besides credentials are called keys and tokens.
    if match["vague"] and _IDENTIFIER.fullmatch(value) and not _SECRET_WORD.search(value):
        return False
    if not match["password"]:
        long_enough = len(value) >= _MIN_KEY_LENGTH and " " not in value
        return long_enough and bool(_UNLIKE_A_WORD.search(value) or len(value) >= _MIN_PASSPHRASE_LENGTH)
    if match["assigned"] or match["quote"]:
        return True
    if len(value) < _MIN_PASSWORD_LENGTH or _MEASURE.fullmatch(value):
        return False
    if _UNLIKE_A_WORD.search(value) or len(value) >= _MIN_PASSPHRASE_LENGTH:
        return True
    stated = match.string.endswith((" is ", ": ", " is now "), 0, match.start("bare"))
    ends_clause = _CLAUSE_END.match(match.string, match.start("bare") + len(value))
    word = value.isalpha() and len(value) >= _MIN_WORD_PASSWORD_LENGTH
    return bool(stated and ends_clause and word and not _REMARK.fullmatch(value))
