"""Moves the statements of a merged chain to the chain that it was merged into.

They are copied there before they are removed here, and this chain stays dirty meanwhile, so a crash
only means moving them again.
"""

from collections.abc import Sequence

from backscroll.memories.chains import marked_dirty, with_late_statements
from backscroll.memories.context import ProfileContext
from backscroll.store.records import ChainRecord, Statement


async def move_merged_statements(profile: ProfileContext, chains: Sequence[ChainRecord]) -> list[ChainRecord]:
    """The chains as they are afterwards, with those that received something."""
    latest = {chain.id: chain for chain in chains}
    for id in list(latest):
        while (chain := latest[id]).merged and chain.statements:
            target, claims = await _destination(profile, chain)
            if target is None:
                # What it restated is gone, so it stands on its own again.
                after = marked_dirty(chain.replace(merged=None), chain.statements)
            else:
                received = with_late_statements(
                    target, [_refiled(s, target, claims) for s in chain.statements]
                )
                if received and not await profile.records.save([received]):
                    continue
                latest[target.id] = received or target
                after = marked_dirty(chain, ())
            saved = await profile.records.save([after])
            latest[id] = after if saved else await profile.records.one(ChainRecord, id) or ChainRecord(id=id)
    return list(latest.values())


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
    is_there = not chain.merged and any(statement.claim == claim for statement in chain.statements)
    return chain if is_there else None, claims


def _refiled(statement: Statement, target: ChainRecord, claims: dict[str, str]) -> Statement:
    """It keeps its own words and topic, since those of the other must die with their source."""
    claim = claims.get(statement.claim, statement.claim)
    twin = next((other for other in target.statements if other.claim == claim), statement)
    return statement.replace(chain=target.id, claim=claim, type=twin.type)
