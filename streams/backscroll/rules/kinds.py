"""Facts, events and tasks that replace nothing, told from chatter by their form."""

import re

from backscroll.language.verbs import PAST_TENSE
from backscroll.rules.vocabulary import ADVERBS, CAPITAL, NAME, NOUNS, PERSON, PRAISE, any_of, pattern

_DOUBT = pattern(
    r"\b"
    + any_of("""
        if unless would could might should may_be may_have maybe perhaps probably possibly apparently
        supposedly allegedly reportedly hopefully i_think i_guess i_believe i_suppose i_assume i_bet i_heard
        i_feel i_reckon not_sure seems? wish hope hoping wonder wondering imagine suppose pretend
        hypothetically according_to says said wrote(?=$|:|_that|_i|_my) jk claims thinks told_me iirc afaik
        kidding someday one_day thinking_(?:of|about) considering whether want_to wanna
    """)
    + r"| /s$| [:;]-?p$"
)
_POINTER = (
    r"(?:it|its|them|they|he|she|him|these(?! days)|those|there|here|(?:this|that)"
    r"(?! (?:\w+day|week|month|year|morn|even|aftern|past|summer|winter|spring)))\b"
)
# A pronoun this early has nothing in the sentence to stand for.
_DANGLING = pattern(rf"(?:\S+ ){{0,4}}{_POINTER}|.*\b(?:the same|(?:this|that) one|(?:this|that|these|one)$)")
_ADDRESSED = pattern(r"\b(?:you|your|yours|u|ur)\b")
# Whoever asks for help tells of a state that they hope will soon be over.
_TROUBLE = pattern(
    r"\b(?:(?:problem|issue|error|question)s?|stuck|trying|tried|but .*(?:not|cannot|cant|wont))\b"
)
_ONESELF = pattern(r"\b(?:i|my)\b")
# A question that has lost its mark shows in the order of its words.
_INVERTED = pattern(
    r"\b(?:(?:how|why|what|where) (?:do|does|is|am|can)|any(?:one|body)|some(?:one|body) can)\b"
)
_PRAISING = pattern(rf"\b{PRAISE}")
_SPECIFIC = re.compile(rf"\d|\s(?!I\b){CAPITAL}|\w[_/]\w|`|^[A-Z]{{2}}")
_CODE = re.compile(r"[{}]|==|=>|->|\w\(\)|\w=\S| = |\|\||&&")

_THIRD_PERSON = rf"(?:(?:my|our|the|{NAME}'s) {NOUNS}(?: (?:on|with|for|at) {NAME})?|{NAME})"
_ANYONE = rf"(?:i|we|{_THIRD_PERSON}(?: and (?:i|{NAME}))?|(?:\w+ )?v?\d[\d.]+)"

_TODO_LABEL = pattern(r"\b(?:to[- ]?do|action)\b")
_CHORE = any_of("""
    write send fix review update draft prepare book call email file deploy ship release merge migrate finish
    set_up schedule order pay renew submit investigate look_into follow_up chase handle take_care_of add
    remove create publish upgrade document test rotate open organi[sz]e own pick_up take_over ping contact
    implement buy cancel patch refactor move build run present deliver
""")
_AT_WORK_ON = any_of("""
    chasing handling investigating looking_into taking_care_of following_up drafting reviewing fixing
    preparing migrating writing working_on organi[sz]ing updating picking_up
""")
_COMMITS = rf"(?:will|(?:am|is|are) (?:going to|gonna)|{ADVERBS}(?:needs?|has|have) to|promised to|agreed to)"
_PROMISE = pattern(
    rf"(?:(?:i|we|{PERSON}) {_COMMITS} {ADVERBS}|(?:remind me|do not forget|remember) to )"
    rf"(?P<chore>{_CHORE})?"
)
_UNDER_WAY = pattern(rf"(?:i am|we are|{PERSON} is) {ADVERBS}{_AT_WORK_ON} \S+")
_DEFINITE = pattern(r" (?:the|our|my|an?) \w")
_UNDERTAKING = pattern(rf"(?:i|we|{NAME}) will (?!be |see |have |not |miss )")
_STUCK = pattern(r"i (?:need|have) to")

_MILESTONE = any_of("""
    shipped released launched deployed merged migrated hired fired joined quit resigned retired graduated
    married adopted bought sold won signed moved opened founded published finished completed passed promoted
    visited attended started booked broke enrolled volunteered organi[sz]ed hosted cancell?ed approved
    rolled_back reverted renewed rotated died got_(?:married|engaged|promoted|accepted) went_to
    went_down lost_my took_up switched upgraded born diagnosed
""")
_NO_EVENT = any_of("""
    wanted needed loved liked enjoyed tried used supposed wondered figured noticed reali[sz]ed looked seemed
    meant mentioned asked hoped excited interested worried confused concerned stressed tired scared thrilled
    blessed inspired amazed determined motivated stoked pumped had_to got_to
    based called named overwhelmed (?:uploaded|shared|pinned)_an? (?:joined|left)_the_(?:channel|group)
""")
_HAPPENED = pattern(
    rf"(?:(?P<who>{_ANYONE}) (?:(?:have|has|had|was|were|(?:have|has) been) )?)?{ADVERBS}(?!{_NO_EVENT})"
    rf"(?:(?P<milestone>{_MILESTONE}|(?:caused|fixed|triggered) by|due to|traced to)|{PAST_TENSE}\b"
    r"|(?P<dated>was|were|did)\b)"
)
_ONLY_TODAY = pattern(r"^\D*\btoday\b\D*$")
_PLANNED = pattern(
    rf"{_ANYONE} (?:(?:am|is|are) {ADVERBS}(?:\w+ing|off|out|away|on)|will|have an?|has an?|is|are|\w+s) "
)

_HOLDS = pattern(rf"{_ANYONE} (?:costs|expires|renews|lives|works|owns|uses|requires|keeps|needs) ")

_DECISION = pattern(
    rf"let's (?:go with|stick with|standardi[sz]e on) \S|(?:i|we|the team|{NAME}) "
    rf"(?:have |has |are |am )?{ADVERBS}"
    r"(?:decided|agreed|chose|chosen|picked(?! up)|settled on|opted|going with"
    r"|went with|will go with|will use|standardi[sz]ed) \S"
)
_DECISION_LABEL = pattern(r"\b(?:decision|decided|remember|for the record|fact)\b")
_NEGATION = r"(?:(?:do|does) not |no longer |never )?"
_TASTE = any_of("likes? loves? enjoys? prefers? hates? dislikes? cannot_stand (?:am|is)_into")
_STATE = any_of("""
    lives? works?_(?:at|for|as|on|in|from|with|remotely) owns? speaks? plays? stud(?:y|ies) teach(?:es)?
    drives? manages? leads? maintains? administers? reports?_to volunteers? coach(?:es)? collects? eats?
    drinks? practi[cs]es? grew_up comes?_from handles? heads? supports? hosts? stores? depends?_on requires?
    costs? expires? ends? rotates? renews? belongs?_to listens?_on runs? uses? deploys? takes?_(?:\\d+)
""")
_IDENTITY = (
    r"(?:not |no longer )?(?:an? (?!bit|little|lot|few|new?b|noob|(?:\w+ )?fan(?: too)?$)|the |from |\d\d\b|"
    + any_of("""
        allergic vegetarian vegan married single divorced engaged pregnant retired diabetic colou?r-?blind
        left-handed lactose responsible_for in_charge_of based learning studying training building on_call
    """)
    + ")"
)
_OWN_TASTE = pattern(
    rf"(?:i|we) {ADVERBS}{_NEGATION}{ADVERBS}{_TASTE} "
    r"(?!how|what|when|the (?:idea|way|sound)|to (?:know|see|hear))\S"
)
_OWN_STATE = pattern(
    rf"(?:i|we) {ADVERBS}(?:{_NEGATION}{ADVERBS}{_STATE} ?|am {ADVERBS}{_IDENTITY}"
    r"|have (?:got )?(?:an?|two|three|four|five|\d+) (?!(?:\w+ )?"
    r"(?:idea|feeling|lot|few|bit|look|doubt|time|blast|day))"
    r"|have been \w+ing .*\b(?:for|since) |have had \w+ .*\b(?:for|since) )"
)
_IN_CHARGE = pattern(rf"{PERSON} {ADVERBS}(?:owns|manages|leads|maintains|administers|is in charge of) \w")
_OWN_SETUP = pattern(rf"(?:i am|we are) {ADVERBS}(?:using|running|moving|switching|migrating|dropping) ")
_DESCRIBED = pattern(
    rf"(?P<subject>{_THIRD_PERSON}) {ADVERBS}(?P<negation>{_NEGATION})"
    rf"(?P<verb>(?P<stative>{_STATE}|{_TASTE})|is|are|has|have) {ADVERBS}(?P<rest>\S.*)"
)
_PASSING = pattern(
    r"(?:not )?(?:\w+ing|like|about|when|what|how|that|to|been|got|a lot|one of|all|here|back)\b"
)
_ABSTRACT = pattern(
    r"\b(?:problem|thing|question|issue|error|point|reason|idea|guess|bad|rest|answer|photo|pic)s?$"
)
_PERFECT = pattern(rf"ha(?:s|ve) {ADVERBS}{PAST_TENSE}\b")
_ONE_NAME = pattern(rf"{NAME}(?<!s)$")
_SINGULAR_VERB = pattern(r"(?:no longer |never )?(?:\w+s\b|grew|cannot)")
_SHORT_DESCRIPTION_WORDS = 4


def is_assertion(words: str) -> bool:
    """Whether a clause is meant as true, and is prose."""
    return not (_DOUBT.search(words) or _CODE.search(words) or words.isupper())


def stands_alone(words: str) -> bool:
    return not _DANGLING.match(words)


def asks_for_help(words: str) -> bool:
    return bool(_INVERTED.search(words) or (_TROUBLE.search(words) and _ONESELF.search(words)))


def is_task(words: str, lead_in: str, *, dated: bool) -> bool:
    if _TODO_LABEL.search(lead_in) or words.startswith("TODO "):
        return True
    if not stands_alone(words):
        return False
    if promise := _PROMISE.match(words):
        rest = words[promise.end() :]
        if not promise["chore"]:
            return dated and (
                " by " in rest or bool(_UNDERTAKING.match(words) and not _ADDRESSED.search(rest))
            )
        # With no date, "I need to install ..." is most often a request for help.
        return dated or bool(not _STUCK.match(words) and (_DEFINITE.search(rest) or _SPECIFIC.search(rest)))
    return bool(_UNDER_WAY.match(words) and (_DEFINITE.search(words) or _SPECIFIC.search(words)))


def is_event(words: str, *, dated: bool) -> bool:
    # Small talk is all about today, so that date alone makes nothing an event.
    dated = dated and not _ONLY_TODAY.search(words)
    if _ADDRESSED.search(words) and not dated:
        return False
    match = _HAPPENED.match(words)
    if not match:
        planned = dated and _PLANNED.match(words) and not _HOLDS.match(words)
        return bool(planned) and not (_PRAISING.search(words) or _ADDRESSED.search(words))
    if dated:
        return bool(match["who"] or match["milestone"])
    specific = bool(_SPECIFIC.search(words, match.end()))
    if match["milestone"]:
        return specific or bool(match["who"] and " " in words[match.end() :].strip())
    return specific and bool(match["who"]) and not match["dated"]


def is_decision(words: str, lead_in: str) -> bool:
    return bool(_DECISION.match(words) or (_DECISION_LABEL.search(lead_in) and " " in words))


def is_fact(words: str) -> bool:
    if _ADDRESSED.search(words):
        return False
    if _OWN_TASTE.match(words) or _OWN_STATE.match(words) or _IN_CHARGE.match(words):
        return True
    if _OWN_SETUP.match(words):
        return bool(_SPECIFIC.search(words))
    match = _DESCRIBED.match(words)
    if not match or _ABSTRACT.search(match["subject"]) or _PRAISING.search(match["rest"]):
        return False
    # With a bare verb, the name is of somebody who is spoken to: "Bo use grep", "Lord have mercy".
    if _ONE_NAME.match(match["subject"]) and not _SINGULAR_VERB.match(match["negation"] + match["verb"]):
        return False
    if match["stative"]:
        return True
    if _PASSING.match(match["rest"]) or _PERFECT.match(words, match.start("verb")):
        return False
    opening = match["subject"].partition(" ")[0].lower()
    brief = len(match["rest"].split()) <= _SHORT_DESCRIPTION_WORDS
    return bool(_SPECIFIC.search(words)) or opening == "our" or (brief and opening != "the")
