"""What becomes of a record that cannot be used."""

import logging
from collections.abc import Sequence
from typing import Any

from backscroll.kafka.dead_letters import DeadLetterWriter
from backscroll.kafka.records import Record, decode, place_of
from backscroll.kafka.replier import Replier, internal_error
from backscroll.kafka.topics import Topics
from backscroll.model.errors import BackscrollError
from backscroll.model.ids import ProfileRef
from backscroll.model.request import Request
from backscroll.tasks import map_in_slices

log = logging.getLogger(__name__)


class Rejects:
    def __init__(self, topics: Topics, dead_letters: DeadLetterWriter, replier: Replier) -> None:
        self._topics = topics
        self._dead_letters = dead_letters
        self._replier = replier

    async def decode_or_dead_letter(
        self, records: Sequence[Record]
    ) -> list[tuple[Record, ProfileRef, Request[Any]]]:
        """Decodes the records that can be decoded, and rejects the others."""
        decoded = []
        rejects = []

        def sort(record: Record) -> None:
            try:
                decoded.append((record, *decode(record, self._topics)))
            except BackscrollError as error:
                rejects.append((record, error))
            except Exception as error:
                log.exception("Failed to decode %s", place_of(record))
                rejects.append((record, internal_error(error)))

        await map_in_slices(sort, records)
        await self.reject(rejects)
        return decoded

    async def reject(self, rejects: Sequence[tuple[Record, BackscrollError]]) -> None:
        """Returns once they are dead letters. Those that asked for a reply get the error."""
        if rejects:
            await self._dead_letters.write(rejects)
        for record, error in rejects:
            self._replier.reply(record, error)
