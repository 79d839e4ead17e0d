"""Moves the statements of a merged chain to the chain that it was merged into.

They are copied there before they are removed here, and this chain stays dirty meanwhile, so a crash
only means moving them again.
"""

from collections.abc import Sequence

from backscroll.memories.chain_store import read_excerpts, update_chains
from backscroll.memories.chains import marked_dirty, with_late_statements
from backscroll.memories.context import ProfileContext
from backscroll.memories.pages import order_of
from backscroll.store.records import ChainRecord, Statement


async def move_merged_statements(profile: ProfileContext, heads: Sequence[ChainRecord]) -> list[ChainRecord]:
    """The heads as they are afterwards, with those of the chains that received something."""
    records = profile.records
    latest = {head.id: head for head in heads}
    for id in list(latest):
        while latest[id].merged and not latest[id].is_empty:
            [excerpt] = await read_excerpts(records, [latest[id]], {})
            chain = excerpt.chain
            target, claims = await _destination(profile, chain)
            if target is None:
                # What it restated is gone, so it stands on its own again.
                after = marked_dirty(chain.replace(merged=None), chain.statements)
            elif received := await _copy(profile, chain, target.id, claims):
                latest[target.id] = received
                after = marked_dirty(chain, ())
            else:
                continue
            saved = await records.save([excerpt.changed_to(after).head])
            latest[id] = saved[0] if saved else await records.one(ChainRecord, id) or ChainRecord(id=id)
    return list(latest.values())


async def _copy(
    profile: ProfileContext, chain: ChainRecord, target_id: str, claims: dict[str, str]
) -> ChainRecord | None:
    """The target's head, or None if it has lost the claim since it was looked at."""
    assert chain.merged
    claim = claims[chain.merged.claim]

    def add(_: str, target: ChainRecord | None) -> ChainRecord | None:
        if target is None or not _takes(target, claim):
            return None
        return with_late_statements(target, [_refiled(s, target, claims) for s in chain.statements])

    places = {target_id: [order_of(statement) for statement in chain.statements]}
    head = (await update_chains(profile.records, places, add, adding=places)).get(target_id)
    return head if head and _takes(head, claim) else None


def _takes(target: ChainRecord, claim: str) -> bool:
    return not target.merged and target.has_claim(claim)


async def _destination(
    profile: ProfileContext, chain: ChainRecord
) -> tuple[ChainRecord | None, dict[str, str]]:
    """The end of the merges from this chain, and what each merged claim is called there."""
    claims: dict[str, str] = {}
    passed = set()
    claim = None
    while (merge := chain.merged) and chain.id not in passed:
        passed.add(chain.id)
        claims = {old: merge.into_claim if new == merge.claim else new for old, new in claims.items()}
        claims.setdefault(merge.claim, claim := merge.into_claim)
        chain = await profile.records.one(ChainRecord, merge.into) or ChainRecord(id=merge.into)
    return chain if claim and _takes(chain, claim) else None, claims


def _refiled(statement: Statement, target: ChainRecord, claims: dict[str, str]) -> Statement:
    """It keeps its own words and topic, since those of the other must die with their source."""
    claim = claims.get(statement.claim, statement.claim)
    twin = next((other for other in target.statements if other.claim == claim), statement)
    return statement.replace(chain=target.id, claim=claim, type=twin.type)
