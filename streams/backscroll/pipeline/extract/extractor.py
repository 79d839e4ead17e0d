"""What turns a chunk's messages into statements: the rules, or a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from backscroll.memories.context import Workspace
from backscroll.store.records import MessageRecord, Statement

Draft = TypeVar("Draft")


@dataclass(frozen=True)
class Passage:
    """A chunk's messages, in order and all of one session. The source of a `remember` comes alone."""

    messages: Sequence[MessageRecord]
    context: Sequence[MessageRecord]
    """Earlier messages. A statement may cite them, but never them alone."""


class Extractor(Protocol[Draft]):
    """Either step may raise `BadReply`, which counts against the chunk, or `Unavailable`, which does not."""

    modelled: bool
    chunks_at_once: int

    async def draft(self, profile: Workspace, passage: Passage) -> Draft:
        """The work that needs only the passage. It runs for several chunks of a profile at once."""

    async def place(self, profile: Workspace, draft: Draft) -> Sequence[Statement]:
        """Gives each statement its chain and claim. It runs after the chunk before has been applied."""
