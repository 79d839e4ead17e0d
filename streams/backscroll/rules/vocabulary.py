"""The English words and word patterns by which statements are recognised."""

import re
from typing import cast

from backscroll.language.stopwords import ENGLISH, word_set


class _CompiledWhenUsed:
    """Compiling them all would be a tenth of a one-shot recall, which uses few."""

    def __init__(self, source: str) -> None:
        self._source = source

    def __getattr__(self, name: str) -> object:
        value = getattr(re.compile(self._source, re.IGNORECASE), name)
        setattr(self, name, value)
        return value


def pattern(source: str) -> re.Pattern[str]:
    """Return a pattern that ignores case, except inside `CAPITAL`."""
    return cast(re.Pattern[str], _CompiledWhenUsed(source))


def any_of(words: str | frozenset[str]) -> str:
    """Return a pattern for one whole word of a list, in which `_` stands for a space."""
    choices = sorted(words.split() if isinstance(words, str) else words, key=lambda word: (-len(word), word))
    return rf"(?:{'|'.join(choices).replace('_', ' ')})\b"


# Any letter but a small Latin one: in scripts without case, every word may be a name.
CAPITAL = r"(?-i:[^\W\d_a-zß-ÿ])"

# Words that begin sentences, and so take a capital, without being anybody's name.
_NO_NAME = ENGLISH | word_set("""
    all one some each every everyone everything everybody nobody nothing none someone something anything
    anyone another other others most more here now today yesterday tomorrow tonight last next life love
    family nature music art time things people friends kids animals pets dogs cats stuff thanks thank sounds
    looks seems glad good great nice cool sorry hope wow sometimes always never still even only again well
    yes let whatever problem thing point question answer error issue trouble reason idea mine u ur im check
    keep take make try see look got get go use run after before since when while because once until without
    like
""")
_NAME_WORD = rf"(?!{any_of(_NO_NAME)}){CAPITAL}[\w-]*"
# Chat is often typed without capitals; where the verb says that its subject is a person, any word will do.
PERSON = rf"(?!{any_of(_NO_NAME)})@?\w[\w-]*(?: {_NAME_WORD})?"
NAME = rf"(?!\w{{3,}}ing\b){_NAME_WORD}(?: {_NAME_WORD}){{0,2}}"

_NO_NOUN = (ENGLISH - {"it", "us"}) | word_set("""
    says said say thinks think thought told heard claims claimed believes old previous former last other
    today tomorrow yesterday tonight only second next first now still always never usually also actually
    currently
""")
_NOUN = rf"(?!{any_of(_NO_NOUN)}(?!-))(?!it\b)\w[\w+#/-]*+(?:\.\w++)*+(?:'s)?+"
NOUNS = rf"(?: ?\b{_NOUN}){{1,4}}?"

FIRST_PERSON = pattern(
    r"\b(?:i|me|my|mine|myself|yo|mi|mis|eu|meu|minha|soy|sou|tengo|tenho|vivo|moro)\b|我(?!们)"
)

ADVERBS = (
    "(?:"
    + any_of("""
        really just also finally recently actually currently now still always usually often mostly absolutely
        totally even already officially generally definitely strongly much all both only first
    """)
    + " ){0,2}"
)

WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)days?\b"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
DAY = (
    rf"(?:(?:next |this |every )?{WEEKDAY}|(?:the )?\d\d?(?:st|nd|rd|th)? (?:of )?{_MONTH}|{_MONTH}|q[1-4]\b"
    r"|\d{4}-\d\d-\d\d|tomorrow\b|next (?:week|month)\b|the \d\d?(?:st|nd|rd|th)\b)"
)
CLOCK = r"(?:\d\d?:\d\d(?: ?[ap]m)?|\d\d?(?:\.\d\d)? ?[ap]\.?m|noon|midnight)\b"

# Products are often typed in lower case, and moving to one is no change of address.
PRODUCTS = {
    "database": word_set("""
        postgres postgresql mysql mariadb sqlite mongodb mongo dynamodb cassandra cockroachdb oracle
    """),
    "editor": word_set("vim neovim emacs helix vscode zed nano sublime intellij pycharm cursor"),
    "os": word_set("linux ubuntu debian fedora arch nixos gentoo macos mac windows"),
    "cloud-provider": word_set("aws gcp azure hetzner heroku digitalocean"),
    "language": word_set("python rust go golang typescript javascript java kotlin ruby"),
    "ci": word_set("jenkins circleci travis buildkite teamcity drone") | {"github actions", "gitlab ci"},
    "tracker": word_set("jira linear trello asana youtrack"),
}
PRODUCT_NAMES = frozenset().union(*PRODUCTS.values()) | word_set("""
    redis kafka docker kubernetes github gitlab slack teams discord notion react vue svelte
    django flask bash zsh fish firefox chrome android iphone gnome kde main master trunk develop npm
    pnpm yarn
""")

# Attributes that have one value at a time, by the kind of value they take.
MEASURED = word_set("""
    port version budget price cost limit timeout threshold quota rate size salary rent age number
    target ttl retention sla capacity fee extension interval period weight height headcount
""")
LOCATED = word_set("url address email host hostname endpoint domain ip path directory bucket channel region")
NAMED = word_set("""
    name nickname surname username handle database db editor ide os shell browser language framework
    provider vendor branch timezone zone manager boss ceo cto cfo lead owner maintainer employer landlord
    dentist doctor wife husband spouse fiance fiancee girlfriend boyfriend title role job codename licence
    location hometown ci tracker broker car phone laptop pronoun theme network ssid room accountant
""")
DATED = word_set("deadline birthday anniversary day date")
# With nothing to say which one is meant, two mentions of these may be about two things.
OCCASIONS = word_set("""
    meeting call party game show event appointment flight class session interview test exam concert match trip
    file problem error issue bug key answer link picture photo rest thing one
""")
# Anybody may have several, so "my friend's name" and "the ticket number" name no one attribute.
COUNTLESS = word_set("""
    friend brother sister son daughter kid child cousin uncle aunt niece nephew colleague coworker teammate
    neighbour roommate dog cat pet puppy client customer student ticket issue pr order invoice file error bug
""")
SERVICES = word_set("staging production prod dashboard wiki doc site website api runbook roadmap repo")
# Many people may own "the new album"; each of these has one owner.
OWNED = SERVICES | word_set("""
    service repository project pipeline system platform module component app backend frontend database cluster
    team process account integration migration rollout release budget backlog infrastructure
""")
PLACES = word_set("office headquarter hq warehouse studio shop offsite conference wedding venue datacentre")

PRAISE = any_of("""
    amazing awesome great good nice cool fun beautiful gorgeous lovely wonderful incredible fantastic cute
    adorable inspiring important special precious priceless everything key worth best magical stunning perfect
    breathtaking tough hard crazy happy glad proud excited thrilled grateful thankful lucky sorry sure fine ok
    okay welcome right wrong blast so such super truly definitely really way joy vital crucial essential
    powerful rewarding fulfilling peaceful
""")
