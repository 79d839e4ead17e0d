"""Keeps one line of versions where a model files some of a topic's statements, and the rules others."""

from collections import defaultdict
from collections.abc import Sequence

from backscroll.memories.context import ProfileContext
from backscroll.model.ids import digest
from backscroll.model.limits import PAGE_ITEMS
from backscroll.pipeline.extract.by_rules import statements_in
from backscroll.store import tags
from backscroll.store.records import Citation, MemoryRecord, MessageRecord, Statement


def read_by_rule(message: MessageRecord, source: Citation) -> Statement | None:
    """What the rules make of the cited words, if that is one value of one topic."""
    found = statements_in(message.replace(content=message.content[slice(*source.span)]))
    return found[0] if len(found) == 1 and _is_exclusive(found[0]) else None


async def joined_to_modelled(profile: ProfileContext, statements: Sequence[Statement]) -> list[Statement]:
    """The rules' statements, each in the chain where a model put its topic's current value, if one did."""
    chains = {s.topic: s.chain for s in statements if s.topic and _is_exclusive(s)}
    if not chains:
        return list(statements)
    wanted = [*map(tags.topic, chains), *map(tags.rule_chain, chains.values())]
    rivals: dict[str | None, list[MemoryRecord]] = defaultdict(list)
    for memory in await profile.records.scan(MemoryRecord, tags.status("current"), wanted, limit=PAGE_ITEMS):
        for chain in {memory.rule_chain, chains.get(memory.topic or "")}:
            rivals[chain].append(memory)
    chosen = {chain: rival for chain in chains.values() if (rival := _modelled(chain, rivals[chain]))}
    messages = await profile.records.get(MessageRecord, (rival.sources[0].id for rival in chosen.values()))

    def join(statement: Statement) -> Statement:
        if (rival := chosen.get(statement.chain)) is None:
            return statement
        if rival.type == "event":
            # It ended the line, and is never replaced itself.
            return statement.replace(chain=digest("chain", rival.id), rule_chain=statement.chain)
        message = messages.get(rival.sources[0].id)
        same = message and (read := read_by_rule(message, rival.sources[0])) and read.claim == statement.claim
        return statement.replace(
            chain=rival.chain, rule_chain=statement.chain, claim=rival.claim if same else statement.claim
        )

    return [join(statement) for statement in statements]


def _modelled(chain: str, rivals: Sequence[MemoryRecord]) -> MemoryRecord | None:
    """Several that only share the key say that it is vague, and a wrong replacement is worse than none."""
    standing = [memory for memory in rivals if memory.type != "event"] or rivals
    sure = [memory for memory in standing if memory.rule_chain == chain] or standing
    if len(sure) != 1 or (sure[0].chain == chain and not sure[0].rule_chain):
        return None
    return sure[0]


def _is_exclusive(statement: Statement) -> bool:
    return statement.chain != statement.claim
