"""Standing rules, as opposed to one-off requests."""

from backscroll.language.topic_keys import SHARED, Speaker, key_words, topic_key
from backscroll.language.verbs import PAST_TENSE
from backscroll.rules.attributes import AttributeValue
from backscroll.rules.vocabulary import CAPITAL, NOUNS, any_of, pattern

_FROM_NOW = any_of("from_now_on going_forward in_future in_the_future from_here_on as_a_rule by_default")
_STANDING = pattern(
    rf"\b(?:{_FROM_NOW}|(?:in|on|for) (?:this|our) (?:repo|repository|project|codebase|channel|team)\b"
    r"|(?:whenever|every time|each time) (?:i|you)\b|when "
    r"(?:i ask|you (?:answer|reply|write))\b"
    r"|(?:in|keep) (?:your )?(?:answers|replies|responses)\b|(?:before|after) (?:every|each)\b)"
)
_OPENING = pattern(
    rf"(?:{_FROM_NOW},? |(?:when|whenever|if|before|after|for|in) [^,]{{3,80}}, )?(?:please )?"
)
_WORK_VERB = any_of("""
    use answer reply respond write format include add put run tag deploy merge push commit force-push squash
    rebase call address send post ping page ask show cite avoid keep prefer store log share open review test
    mention explain give provide speak talk ship release edit delete touch name sign check make
""")
# Encouragement and reminiscence take the same form as rules: "never give up", "always great to talk".
_NO_RULE = pattern(
    any_of("""
        mind a an the so too been had have has was were is are did heard seen done thought knew got gotten
        there here happy glad good great nice fun cool up down in on at to with again ever more before give_up
        stop forget remember let lose underestimate doubt quit hesitate believe follow_your stay be_afraid
        be_there be_here know said say_never worry it that this them i you we keep_going keep_pushing
    """)
    + rf"|(?:{PAST_TENSE}|\w+(?:[^r]ing|[^su]s|ful))\b"
)
_MARKED = pattern(
    rf"(?:(?:you |we |everyone )?(?:should |must )|we (?=\w+ {_WORK_VERB})"
    r"|(?:make sure|be sure|remember) (?:to|you) )?"
    r"(?:(?P<never>never|do not ever)|always) (?P<rule>\S.*)"
)
_FORBIDDEN = pattern(rf"(?:we )?(?:do not|avoid|stop) (?P<rule>{_WORK_VERB}.+|using .+)")
_HABITUAL = pattern(
    r"\b(?:without|before|unless|directly|ever|on \w+days|to (?:main|master|prod\w*)|emojis?)\b"
)
_BANNED = pattern(r"no (?:more )?(?P<rule>(?:deploy|merge|release|meeting|commit|push|emoji)\w* \w.+)")
_IMPERATIVE = pattern(
    rf"(?:make sure (?:to|you) |we |you )?(?:will |should )?(?:only )?(?P<rule>{_WORK_VERB}.+)"
)
# A choice of means for a kind of work holds beyond the moment, though nothing in it says so.
_CONVENTION = pattern(rf"(?:use|prefer) {NOUNS},? (?:for|over|not|instead of|rather than) (?!now\b|an? )\w")
_OBLIGATION = pattern(
    rf"(?:(?:all|every|each|no) {NOUNS} (?:must|should|needs?|requires?|ha(?:s|ve) to)"
    rf"|(?:the |our )?{NOUNS} (?:must|should always|should never)|(?:we|everyone) must"
    r"|(?:prs|pull requests|commits|changes|releases|deploys|migrations) (?:need|require))"
    r" (?!have \w+(?:ed|en|t)\b|(?:still|really|feel|look|miss|love|say|admit)\b"
    r"|be (?!\w+(?:ed|en)\b|in |under |at ))"
    r"\w+ \w"
)
_PREFERENCE = pattern(
    r"i (?:prefer|want|like) (?:(?:that )?you to|(?:\w+ ){0,2}(?:answers|replies|responses))\b"
)
_REPLY_LANGUAGE = pattern(
    r"(?:answer|reply|respond|speak|talk|write to me)(?: to)?(?: me)?(?: only)? in "
    rf"(?P<value>(?={CAPITAL})\w+(?:ish|ese|an|ch|ic|i|k))"
    rf"(?:,? (?:please|only|{_FROM_NOW}))*$"
)
_FORM_OF_ADDRESS = pattern(
    rf"(?:you can )?(?:call me|address me as) (?P<value>{CAPITAL}\w*(?<!day))(?: {_FROM_NOW})?$"
)
_PERSONAL = pattern(r"\b(?:i|me|my|answers?|reply|replies|respond|responses?)\b")
_LEANS_BACK = pattern(r"^(?:\S+ ){1,2}(?:it|them|that|those)\b|\b(?:it|them|this|that|one|before|yet)$")
_RULE_LABEL = pattern(r"\b(?:rule|policy)\b")
_FROM_NOW_PHRASE = pattern(
    rf",? ?{_FROM_NOW},?|,? ?\bplease\b| in (?:this|our) (?:repo|repository|codebase|project)\b"
)


def read_rule(words: str, lead_in: str, speaker: Speaker) -> AttributeValue | None:
    """Key a rule by what it governs, so that only its opposite replaces it."""
    opening = _OPENING.match(words)
    condition, order = (opening[0], words[opening.end() :]) if opening else ("", words)
    if named := _FORM_OF_ADDRESS.match(order):
        return AttributeValue(speaker.topic("form-of-address"), named["value"])
    standing = bool(_STANDING.search(words) or _RULE_LABEL.search(lead_in))
    if (match := _MARKED.match(order)) and not _NO_RULE.match(match["rule"]):
        rule, wanted = match["rule"], not match["never"]
    elif (match := _FORBIDDEN.match(order) or _BANNED.match(order)) and (standing or _HABITUAL.search(order)):
        rule, wanted = match["rule"], False
    elif (match := _IMPERATIVE.match(order)) and (standing or _CONVENTION.match(order)):
        rule, wanted = match["rule"], True
    elif _OBLIGATION.match(order) or _PREFERENCE.match(order):
        rule, wanted = order, True
    else:
        return None
    # "Never run into one" and "use sed for that" lean on what was said before.
    if not standing and not condition and _LEANS_BACK.search(rule):
        return None
    governed = _FROM_NOW_PHRASE.sub("", f"{rule} {condition}").strip()
    if wanted and (language := _REPLY_LANGUAGE.match(governed)):
        return AttributeValue(speaker.topic("reply-language"), language["value"])
    attribute = "rule." + "-".join(key_words(governed))
    topic = speaker.topic(attribute) if _PERSONAL.search(governed) else topic_key(f"{SHARED}.{attribute}")
    return AttributeValue(topic, "always" if wanted else "never")
