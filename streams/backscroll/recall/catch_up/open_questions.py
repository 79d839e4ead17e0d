"""Which questions nobody seems to have answered."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from backscroll.language.matching import QueryTerms
from backscroll.language.questions import ends_in_question
from backscroll.language.terms import query_terms
from backscroll.recall.joined import profile_mark
from backscroll.store.rank_features import name_words
from backscroll.store.records import MessageRecord

# How many messages later an answer can still be told by its words, and how much of each is read.
REACH = 20
READ_CHARACTERS = 500


def unanswered(messages: Sequence[MessageRecord], self_contained: Collection[str]) -> set[str]:
    """`messages` are in order. One that is `self_contained` is no answer merely for coming next."""
    replied_to = {
        (_session(message), parent)
        for message in messages
        for parent in (message.reply_to, message.thread_id)
        if parent and parent != message.external_id and not ends_in_question(message.visible)
    }
    threads: dict[tuple[str, str | None], list[MessageRecord]] = defaultdict(list)
    for message in messages:
        threads[_session(message), message.thread_id].append(message)
    return {
        message.id
        for thread in threads.values()
        for place, message in enumerate(thread, 1)
        if message.role == "user"
        and ends_in_question(message.visible)
        and (_session(message), message.external_id) not in replied_to
        and not _is_answered(message, thread[place : place + REACH], self_contained)
    }


def _session(message: MessageRecord) -> str:
    """Two profiles may have a session of one name."""
    return message.session_id + profile_mark(message.id)


def _is_answered(
    question: MessageRecord, later: Sequence[MessageRecord], self_contained: Collection[str]
) -> bool:
    others = [m for m in later if (m.author, m.role) != (question.author, question.role)]
    wanted = query_terms(question.visible[-READ_CHARACTERS:])
    subject, asker = QueryTerms(wanted), QueryTerms(name_words(question.author)[:1])
    for place, message in enumerate(others):
        text = message.visible[:READ_CHARACTERS]
        if message.role == "assistant":
            return True
        if ends_in_question(text) or message.reply_to not in (None, question.external_id):
            continue
        comes_next = place == 0 and message.id not in self_contained
        if comes_next or asker.found_in(text) or 2 * len(subject.found_in(text)) >= len(wanted):
            return True
    return False
