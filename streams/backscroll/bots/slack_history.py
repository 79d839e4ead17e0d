"""Finds what changed in a Slack channel.

Slack's history shows only how things stand, with no record of edits or deletions. So the bot keeps a mark for
each message that it has seen, and compares.
"""

import time
from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Callable

from backscroll.bots.progress import Progress
from backscroll.model.ids import digest
from backscroll.sources.slack_blocks import block_text
from backscroll.sources.slack_message import SlackMessage

# An edit to a reply leaves no trace on its thread, and reading a thread costs a call.
_ACTIVE_THREAD_SECONDS = 7 * 24 * 3600
# The free plan hides what is 90 days old. A day is left for clocks and rounding.
_ALWAYS_SHOWN_SECONDS = 89 * 24 * 3600

Pages = Callable[[str | None], AsyncIterator[list[SlackMessage]]]
"""The pages of a thread, or with `None` of the channel."""


class HistoryTracker:
    def __init__(self, progress: Progress, channel_id: str) -> None:
        self._progress = progress
        self._messages = f"messages/{channel_id}"
        self._threads = f"threads/{channel_id}"

    def note_seen(self, message: SlackMessage) -> None:
        """Notes a live message, so that its deletion is noticed. It does not count as stored."""
        self._progress.put(self._messages, {_key(message): ""})

    async def differences(
        self, pages: Pages, always: Callable[[SlackMessage], bool], since: float
    ) -> AsyncGenerator[tuple[list[SlackMessage], list[str]], None]:
        """Messages that are new, changed or `always` wanted, and the ids of those that are gone.

        It reads back as far as the page that reaches `since`, and with 0 to the beginning.
        """
        # Taken first, so that a message that arrives meanwhile is not thought to be missing.
        unseen: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for key, mark in self._progress.all(self._messages).items():
            unseen[key.partition("/")[0]][key] = mark
        oldest = float("inf")
        # What is old, and older than all that Slack shows, was hidden by the plan's limit and not deleted.
        shown_from = time.time() - _ALWAYS_SHOWN_SECONDS

        def changed(page: list[SlackMessage]) -> list[SlackMessage]:
            return [
                m for m in page if unseen[m.thread_ts or m.ts].pop(_key(m), None) != _mark(m) or always(m)
            ]

        async for page in pages(None):
            oldest = min([oldest, *(float(message.ts) for message in page)])
            # A reply that was also sent to the channel is met again in its thread.
            openings = [message for message in reversed(page) if message.thread_ts in (None, message.ts)]
            yield (fresh := changed(openings)), []
            self._record(fresh)
            for opening in filter(lambda message: message.reply_count, openings):
                if self._is_quiet(opening, 0 if since else _ACTIVE_THREAD_SECONDS):
                    del unseen[opening.ts]
                    continue
                async for replies in pages(opening.ts):
                    yield (fresh := changed([reply for reply in replies if reply.ts != opening.ts])), []
                    self._record(fresh)
                yield [], _ids(gone := list(unseen.pop(opening.ts)))
                self._progress.drop(self._messages, gone)
                self._progress.put(self._threads, {opening.ts: _thread_mark(opening)})
            if oldest <= since:
                shown_from = oldest
                break

        shown_from = min(oldest, shown_from)
        gone = [key for thread, keys in unseen.items() if float(thread) >= shown_from for key in keys]
        yield [], _ids(gone)
        self._progress.drop(self._messages, gone)

    def _is_quiet(self, opening: SlackMessage, seconds: float) -> bool:
        age = time.time() - float(opening.latest_reply or "inf")
        return age > seconds and self._progress.get(self._threads, opening.ts) == _thread_mark(opening)

    def _record(self, messages: list[SlackMessage]) -> None:
        self._progress.put(self._messages, {_key(message): _mark(message) for message in messages})


def _key(message: SlackMessage) -> str:
    return f"{message.thread_ts or message.ts}/{message.ts}"


def _ids(keys: list[str]) -> list[str]:
    return [key.partition("/")[2] for key in keys]


def _mark(message: SlackMessage) -> str:
    # An app can update its message without marking it edited.
    fields = [message.subtype, message.text, message.edited.ts.isoformat() if message.edited else None]
    if message.bot_id or message.attachments:
        fields += [block_text(message.blocks), *(card.words for card in message.attachments or [])]
    return digest(*fields)[:8]


def _thread_mark(opening: SlackMessage) -> str:
    return f"{opening.reply_count} {opening.latest_reply}"
