"""The chains that a model begins on a topic.

They are named by the topic and a number, and each writer takes the first that is empty. So two who begin one
at the same moment meet in one document, where compare-and-set tells the second to look again.
"""

from collections.abc import Iterable, Sequence
from typing import Self

from backscroll.memories.chain_store import read_chains
from backscroll.memories.context import ProfileContext
from backscroll.memories.pages import END
from backscroll.memories.versions import time_order
from backscroll.pipeline.extract.by_rules import topic_chain
from backscroll.store.records import ChainRecord, Statement

# A key with more unrelated statements than this is too vague for any of them to replace another.
CHAINS_PER_TOPIC = 8


class TopicChains:
    """As they were at one moment, read by id: a search may not show yet what another writer has begun."""

    def __init__(self, chains: dict[str, ChainRecord]) -> None:
        self._chains = chains

    @classmethod
    async def read(cls, profile: ProfileContext, drafts: Sequence[Statement]) -> Self:
        ids = [id for draft in drafts if draft.topic for id in (draft.chain, *_chain_ids(draft.topic))]
        return cls(await read_chains(profile.records, ids, dict.fromkeys(ids, (END,))))

    def latest(self, topics: Iterable[str]) -> list[Statement]:
        """The last statement of each of their chains, unless it is forgotten."""
        chains = (self._chains.get(id) for topic in dict.fromkeys(topics) for id in _chain_ids(topic))
        last = (max(chain.statements, key=time_order) for chain in chains if chain and chain.statements)
        return [statement for statement in last if statement.forgotten_at is None]

    def beginning(self, draft: Statement, filed: Sequence[Statement]) -> Statement:
        """The draft, as the first statement of a chain, or in the one that its claim had before."""
        if not draft.topic or draft.chain in self._chains:
            return draft
        taken = {statement.chain for statement in filed}
        for id in _chain_ids(draft.topic):
            chain = self._chains.get(id) or ChainRecord(id=id)
            if chain.merged and chain.merged.claim == draft.claim:
                return draft.replace(chain=id)
            if chain.is_empty and not chain.merged and id not in taken:
                # The first is also where the rules file this topic.
                rule_chain = draft.rule_chain or (id if id == topic_chain(draft.topic) else "")
                return draft.replace(chain=id, begins=id, rule_chain=rule_chain)
        return draft


def is_overtaken(chain: ChainRecord, additions: Sequence[Statement]) -> bool:
    """Whether these were to begin the chain, and another writer has begun it with something else."""
    first = next((statement for statement in additions if statement.begins == chain.id), None)
    return first is not None and not chain.is_empty and not chain.has_claim(first.claim)


def _chain_ids(topic: str) -> list[str]:
    return [topic_chain(topic, number) for number in range(CHAINS_PER_TOPIC)]
