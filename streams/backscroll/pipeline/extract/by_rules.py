"""Extraction with no model: sentences chosen by rule, each message on its own."""

import asyncio
from collections.abc import Sequence

from backscroll.language.dates import annotate_dates, find_dates
from backscroll.language.sentences import summarise
from backscroll.memories.context import ProfileContext
from backscroll.model.ids import digest
from backscroll.pipeline.extract.extractor import ChunkMessages
from backscroll.rules.statements import ParsedStatement, read_note, read_statements
from backscroll.store.records import MessageRecord, Statement
from backscroll.tasks import map_in_slices

# Threads that run Python make the loop queue for the GIL, so only what would block it for long gets one.
THREAD_CHARACTERS = 4000


class RuleExtractor:
    modelled = False
    chunks_at_once = 16

    def __init__(self) -> None:
        # Side by side, chunks would be no quicker, and a question would wait for a slice of each.
        self._one_at_a_time = asyncio.Lock()

    async def extract(self, profile: ProfileContext, chunk: ChunkMessages) -> Sequence[Statement]:
        if any(len(message.content) > THREAD_CHARACTERS for message in chunk.messages):
            return await asyncio.to_thread(lambda: [s for m in chunk.messages for s in statements_in(m)])
        async with self._one_at_a_time:
            by_message = await map_in_slices(statements_in, chunk.messages)
        return [statement for found in by_message for statement in found]

    async def classify(self, profile: ProfileContext, extracted: Sequence[Statement]) -> Sequence[Statement]:
        return extracted


def statements_in(message: MessageRecord) -> list[Statement]:
    """Only people's words count: what an assistant says is mostly what it was told."""
    speech = (message.content, message.author, message.author_id, message.said)
    if message.remembered:
        return [_statement(message, read_note(*speech))]
    if message.role != "user":
        return []
    return [_statement(message, parsed) for parsed in read_statements(*speech)]


def _statement(message: MessageRecord, parsed: ParsedStatement) -> Statement:
    sentence = message.content[parsed.start : parsed.end]
    dated = annotate_dates(sentence, message.said)
    dates = find_dates(sentence, message.said)
    claim = digest("claim", parsed.topic, parsed.claim)
    return Statement(
        type=parsed.type,
        content=message.content if message.remembered else dated,
        summary=summarise(f"{message.author}: {dated}" if message.author else dated),
        topic=parsed.topic,
        about=(dates[0].first, dates[0].last) if dates else None,
        chain=digest("chain", parsed.topic) if parsed.exclusive else claim,
        claim=claim,
        sources=(message.cite((parsed.start, parsed.end)),),
    )
