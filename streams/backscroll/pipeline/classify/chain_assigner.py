"""Turns one chunk's verified findings into statements, each in the chain where it belongs."""

import itertools
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from datetime import date

from backscroll.inference.embedder import Embedder
from backscroll.language.dates import annotate_dates
from backscroll.language.dates.periods import Period
from backscroll.language.sentences import summarise
from backscroll.language.terms import normalised
from backscroll.language.topic_keys import Speaker
from backscroll.memories.chain_store import read_chains
from backscroll.memories.context import ProfileContext
from backscroll.memories.pages import END, order_of
from backscroll.memories.versions import ending, version_runs
from backscroll.model.ids import digest
from backscroll.pipeline.classify import neighbours, supersede
from backscroll.pipeline.classify.labels import SHOWN_CHARACTERS, Known, Label, Labels, origin, request
from backscroll.pipeline.classify.lending import with_lenders
from backscroll.pipeline.classify.rule_chains import read_by_rule
from backscroll.pipeline.classify.topic_chains import TopicChains
from backscroll.pipeline.extract.batches import work_through
from backscroll.pipeline.extract.by_rules import statements_in
from backscroll.pipeline.extract.finding import Finding
from backscroll.pipeline.extract.values import periods, unsupported
from backscroll.store.records import ChainRecord, Citation, MemoryRecord, MessageRecord, Statement

BATCH_FINDINGS = 32
KNOWN_PER_FINDING = 5
KNOWN_PER_BATCH = 32
# From the batch before, which a search cannot find yet. The others are compared only if a key matches.
RECENT_PER_BATCH = 16
QUESTIONS = 5
_QUESTION_CHARACTERS = 200
_STANDING = ("fact", "instruction")

_Links = tuple[Known | None, list[Known]]
"""What a finding restates, and what it conflicts with."""


class ChainAssigner:
    def __init__(
        self, profile: ProfileContext, embedder: Embedder, ask: Callable[[str], Awaitable[Labels]]
    ) -> None:
        self._profile = profile
        self._embedder = embedder
        self._ask = ask
        self._assigned: list[Statement] = []
        self._endings: list[Statement] = []

    async def assign(self, findings: Sequence[Finding]) -> list[Statement]:
        await work_through(findings, BATCH_FINDINGS, self._assign_batch)
        return [*self._assigned, *self._endings]

    async def _assign_batch(self, findings: Sequence[Finding]) -> int:
        texts = [finding.content[:SHOWN_CHARACTERS] for finding in findings]
        near = await neighbours.nearest(self._profile, self._embedder, texts)
        # Every finding's nearest, then every finding's second nearest, while there is room.
        ranked = {memory.id: memory for rank in itertools.zip_longest(*near) for memory in rank if memory}
        room = min(KNOWN_PER_BATCH, KNOWN_PER_FINDING * len(findings))
        stored = sorted(itertools.islice(ranked.values(), room), key=_when)
        known: list[Known] = [*stored, *self._assigned[-RECENT_PER_BATCH:]]
        labels = await self._classify(known, findings)
        drafts = [_statement(finding, label) for finding, label in zip(findings, labels, strict=False)]
        drafts = _with_rule_chains(findings, drafts)

        numbered: list[Known | None] = list(known)
        chains = await TopicChains.read(self._profile, drafts)
        rivals = await self._rivals(findings, drafts, labels, stored, chains)
        claimed = await neighbours.with_claims(self._profile, [draft.claim for draft in drafts])
        same_claim: dict[str, Known] = {s.claim: s for s in chains.latest(d.topic for d in drafts if d.topic)}
        same_claim |= {memory.claim: memory for memory in claimed}
        for index, (finding, draft, label) in enumerate(zip(findings, drafts, labels, strict=False)):
            same, conflicting = rivals.get(index) or _linked(label, numbered)
            exact = same_claim.get(draft.claim) or await self._said_before(finding, draft, near[index])
            replaced = await self._replaceable(finding, draft, conflicting)
            statement = None
            if not (finding.from_assistant and any(_is_echo(draft, k) for k in (exact, same, *conflicting))):
                statement = await self._in_its_chain(finding, draft, exact, same, replaced)
            if statement is draft:
                statement = chains.beginning(draft, self._assigned)
            if statement:
                statement = with_lenders(statement, filter(None, [*numbered, exact, same, *conflicting]))
            numbered.append(statement)
            if statement:
                self._assigned.append(statement)
                await self._end(replaced, statement)
        return len(labels)

    async def _classify(self, known: Sequence[Known], findings: Sequence[Finding]) -> list[Label]:
        """The labels of the first findings, as far as the reply has them."""
        labels = {label.n: label for label in (await self._ask(request(known, findings))).memories}
        numbers = range(len(known) + 1, len(known) + 1 + len(findings))
        answered = [labels[n] for n in itertools.takewhile(labels.__contains__, numbers)]
        # When both "moved to Lisbon" and "lives in Lisbon" end a fact, the new fact is its next version.
        succeeded = {n for label in answered if label.memory_type in _STANDING for n in label.conflicts_with}
        for label in answered:
            if label.type == "event":
                label.conflicts_with = [n for n in label.conflicts_with if n not in succeeded]
        return answered

    async def _rivals(
        self,
        findings: Sequence[Finding],
        drafts: Sequence[Statement],
        labels: Sequence[Label],
        shown: Sequence[MemoryRecord],
        chains: TopicChains,
    ) -> dict[int, _Links]:
        """A second look at findings whose key is that of a memory which the model was not shown."""
        unlinked = {
            index: draft.topic
            for index, (draft, label) in enumerate(zip(drafts, labels, strict=True))
            if draft.topic and not (label.same_as or label.conflicts_with)
        }
        sharing = await neighbours.with_topics(self._profile, list(unlinked.values()))
        room = min(KNOWN_PER_BATCH, KNOWN_PER_FINDING * len(unlinked))
        found = {memory.chain for memory in (*shown, *sharing)}
        begun = [s for s in chains.latest(unlinked.values()) if s.topic and s.chain not in found]
        shown_ids = {memory.id for memory in shown}
        earlier = [s for s in self._assigned[:-RECENT_PER_BATCH] if s.topic in unlinked.values()]
        missed: list[Known] = [
            *earlier,
            *begun,
            *(memory for memory in sharing if memory.id not in shown_ids),
        ]
        unseen = sorted(missed[:room], key=_when)
        again = [index for index, topic in unlinked.items() if any(m.topic == topic for m in unseen)]
        second = await self._classify(unseen, [findings[index] for index in again]) if again else []
        return {index: _linked(label, unseen) for index, label in zip(again, second, strict=False)}

    async def _said_before(
        self, finding: Finding, draft: Statement, near: Sequence[MemoryRecord]
    ) -> Known | None:
        """The same words from the same speaker are a restatement, however the model put them this time."""
        message, ours = finding.message, draft.latest
        if earlier := next((filed for filed in self._assigned if filed.claim == draft.claim), None):
            return earlier
        cited = [(m, s) for m in near for s in m.sources if s.author == message.author and s.id != message.id]
        messages = await self._profile.records.get(MessageRecord, (source.id for _, source in cited))
        words = _words(message, ours)
        repeated = [m for m, s in cited if s.id in messages and _words(messages[s.id], s) == words]
        return supersede.closest(draft, repeated)

    async def _replaceable(self, finding: Finding, draft: Statement, rivals: Sequence[Known]) -> list[Known]:
        """First any that was said later, and so replaces the draft; then those of its own topic."""
        allowed = [
            rival
            for rival in (rivals if _may_link(finding) else ())
            if supersede.may_replace(draft, rival)
            and supersede.meets(draft, rival, await self._chain(rival.chain, draft))
        ]
        return sorted(allowed, key=lambda r: (origin(r).order <= draft.latest.order, r.topic != draft.topic))

    async def _end(self, rivals: Sequence[Known], statement: Statement) -> None:
        """A statement lives in one chain. In those of the others that it replaces, it leaves an ending."""
        others = [chain for chain in dict.fromkeys(r.chain for r in rivals) if chain != statement.chain]
        if not others:
            return
        own = await self._stored(statement.chain, statement)
        runs = version_runs(own.replace(statements=tuple(await self._chain(statement.chain, statement))))
        successor = next(id for id, run in runs.items() if statement in run)
        for chain in others:
            end = ending(chain, statement, successor)
            if supersede.keeps_events(end, await self._chain(chain, statement)):
                self._endings.append(end)

    async def _in_its_chain(
        self,
        finding: Finding,
        draft: Statement,
        exact: Known | None,
        same: Known | None,
        rivals: Sequence[Known],
    ) -> Statement:
        options = [_restating(draft, exact)] if exact else []
        if same and _may_link(finding) and supersede.may_restate(draft, same):
            options.append(_restating(draft, same))
        options += (draft.replace(chain=r.chain, rule_chain=draft.rule_chain or r.rule_chain) for r in rivals)
        # The claim's own chain may be one that an event has ended. Then it begins a new one.
        for option in (*options, draft):
            if supersede.keeps_events(option, await self._chain(option.chain, draft)):
                return option
        return draft.replace(chain=digest("chain", draft.id))

    async def _stored(self, id: str, draft: Statement) -> ChainRecord:
        """Of a long chain, only its end and what lies around the draft."""
        chains = await read_chains(self._profile.records, [id], {id: [order_of(draft), END]})
        return chains.get(id) or ChainRecord(id=id)

    async def _chain(self, id: str, draft: Statement) -> list[Statement]:
        filed = (statement for statement in (*self._assigned, *self._endings) if statement.chain == id)
        return [*(await self._stored(id, draft)).statements, *filed]


def _may_link(finding: Finding) -> bool:
    return not finding.inert and len(finding.content) <= SHOWN_CHARACTERS


def _statement(finding: Finding, label: Label) -> Statement:
    """In a chain named by its claim, so that writers who find the same thing at once agree."""
    message = finding.message
    dates = [period for _, period in periods(finding.content[:SHOWN_CHARACTERS], message.said)]
    # "Said on" is when it was mentioned, which is the last thing that it is about.
    dates.sort(key=lambda period: period.first == period.last == message.said.date())
    # Of several speakers, the one whom it is about.
    named = [line.message for line in finding.lines if supersede.mentions(finding.content, line.speaker)]
    voice = named[-1] if named else message
    speaker = Speaker(voice.author, voice.author_id)
    if message.remembered:
        claim = statements_in(message)[0].claim
    else:
        namesake = speaker.tag if named else ""
        day = str(message.said.date()) if label.type == "event" and not dates else ""
        claim = digest("claim", normalised(finding.content), namesake, day)

    def is_sound(text: str) -> bool:
        source = f"{message.author or ''} {finding.content[:SHOWN_CHARACTERS]}"
        return bool(text) and not unsupported(text, [(source, message.said)])

    questions = [
        question for question in dict.fromkeys(label.questions) if len(question) <= _QUESTION_CHARACTERS
    ]
    summary = summarise(label.summary)
    return Statement(
        type=label.memory_type,
        content=finding.content,
        summary=summary if is_sound(summary) and not finding.inert else summarise(finding.content),
        topic=None if finding.inert else _topic(label, speaker),
        questions=tuple(filter(is_sound, questions))[:QUESTIONS],
        about=(dates[0].first, dates[0].last) if dates else None,
        until=_last_day(finding, dates) if label.type == "plan" else None,
        chain=claim,
        claim=claim,
        sources=finding.citations,
    )


def _last_day(plan: Finding, dates: Sequence[Period]) -> date | None:
    """None if it names no day to come. That of "soon (said on 3 May)" is not one."""
    today = plan.message.said.date()
    stated = {period for line in plan.lines for _, period in periods(line.text, line.message.said)}
    return max((d.last for d in dates if d.last > today or (d.last == today and d in stated)), default=None)


def _with_rule_chains(findings: Sequence[Finding], drafts: Sequence[Statement]) -> list[Statement]:
    """Where one sentence gave several facts, there is no telling which of them the rules would read."""
    facts = Counter((draft.latest.id, draft.latest.span) for draft in drafts if draft.topic)
    return [
        draft.replace(rule_chain=by_rule.chain)
        if draft.topic
        and facts[draft.latest.id, draft.latest.span] == 1
        and (by_rule := read_by_rule(finding.message, draft.latest))
        else draft
        for finding, draft in zip(findings, drafts, strict=False)
    ]


def _topic(label: Label, speaker: Speaker) -> str | None:
    if label.memory_type not in _STANDING or not label.attribute:
        return None
    subject = Speaker(label.subject, None) if label.subject else speaker
    # Only the speaker's id is known, and it keeps two people of one name apart.
    owner = speaker if subject.subject == speaker.subject else subject
    # A slash, as in "CI/CD", would start another segment of the key.
    return owner.topic(label.attribute.removeprefix(f"{owner.subject}.").replace("/", " ")) or None


def _linked(label: Label, numbered: Sequence[Known | None]) -> _Links:
    """A number that names nothing is no link."""
    by_number = dict(enumerate(numbered, 1))
    conflicting = [known for n in dict.fromkeys(label.conflicts_with) if (known := by_number.get(n))]
    return by_number.get(label.same_as or 0), conflicting


def _restating(draft: Statement, known: Known) -> Statement:
    """It keeps its own words, since those of the other must die with their source."""
    return draft.replace(**{name: getattr(known, name) for name in ("chain", "claim", "type", "topic")})


def _is_echo(draft: Statement, known: Known | None) -> bool:
    """An assistant that repeats a memory, current or not, is no new evidence for it."""
    author = draft.latest.author
    return known is not None and (author is None or author != origin(known).author)


def _words(message: MessageRecord, citation: Citation) -> tuple[str | None, str]:
    sentence = message.content[slice(*citation.span)][:SHOWN_CHARACTERS]
    return message.author_id, normalised(annotate_dates(sentence, message.said))


def _when(memory: Known) -> tuple[int, str]:
    return origin(memory).said_at, memory.content
