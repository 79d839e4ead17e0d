"""What a `remember` says about its own filing, which outranks both the rules and the model."""

from collections.abc import Mapping, Sequence

from backscroll.model.ids import digest
from backscroll.pipeline.extract.by_rules import statements_in
from backscroll.store.records import MessageRecord, Statement, overlap


def as_directed(statements: Sequence[Statement], messages: Mapping[str, MessageRecord]) -> list[Statement]:
    """A chunk's statements, each with the type and in the chain that was asked for, if any was."""
    return [
        statement
        if statement.ends_for
        else _of_note(statement, note)
        if (note := messages[statement.latest.id]).memory_type or note.replaces
        else _still_replaced(statement, statements, messages)
        for statement in statements
    ]


def renewed(claim: str) -> str:
    """The claim of a memory that replaces one in the same words, and so must not restate it."""
    return digest("correction", claim)


def _of_note(statement: Statement, note: MessageRecord) -> Statement:
    # By its own words: a restatement of some other memory would be shown in that one's words and type.
    claim = statements_in(note)[0].claim
    if note.memory_type and note.memory_type != statement.type:
        statement = statement.replace(type=note.memory_type, claim=claim, until=None)
        if statement.type in ("event", "task"):
            undated = statement.type == "event" and not statement.about
            chain = digest(statement.type, claim, str(note.said.date()) if undated else None)
            statement = statement.replace(topic=None, chain=chain)
    if note.replaces:
        claim = renewed(claim) if claim == note.replaces.claim else claim
        statement = statement.replace(chain=note.replaces.chain, claim=claim)
    return statement


def _still_replaced(
    statement: Statement, others: Sequence[Statement], messages: Mapping[str, MessageRecord]
) -> Statement:
    for source in statement.sources:
        for mark in messages[source.id].corrected:
            # A sentence may state several things. If one of them went to that chain, it is the replaced one.
            if overlap(mark.span, source.span) and not any(
                other.chain == mark.chain and any(s.id == source.id for s in other.sources)
                for other in others
            ):
                return statement.replace(chain=mark.chain)
    return statement
