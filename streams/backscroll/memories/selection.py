"""What a filter lets through: as a test of one source, and as the tags and positions to search by."""

from dataclasses import replace
from functools import cached_property

from backscroll.language.sentences import summarise
from backscroll.model.clock import sortable, to_ms
from backscroll.model.filters import Filter, Seal
from backscroll.model.ids import session_key
from backscroll.model.limits import INLINE_SOURCES
from backscroll.store import tags
from backscroll.store.indexing import origin_tags
from backscroll.store.interface import Hit, Where
from backscroll.store.rank_features import session_feature
from backscroll.store.records import ChainRecord, MemoryRecord, Origin, Page, Statement, Wording


class Selection:
    def __init__(self, seal: Seal) -> None:
        where = Filter.model_construct(**dict(seal))
        self._sessions = None if where.sessions is None else frozenset(where.sessions)
        self._session_tags = [] if where.sessions is None else [tuple(map(tags.session, where.sessions))]
        groups = [[tags.metadata(key, v) for v in values] for key, values in (where.metadata or {}).items()]
        if where.authors is not None:
            groups.append([*map(tags.author, where.authors), *map(tags.author_id, where.authors)])
        self._origin_tags = [frozenset(group) for group in groups]
        self._after = sortable(to_ms(where.since)) if where.since else None
        self._before = sortable(to_ms(where.until) + 1) if where.until else None
        self._only_sessions = not (groups or self._after or self._before)

    def shows(self, origin: Origin) -> bool:
        """Of a message, or a citation of one."""
        if self._sessions is not None and origin.session_id not in self._sessions:
            return False
        if self._only_sessions:
            return True
        own = origin_tags(origin) if self._origin_tags else ()
        in_period = Where("message", after=self._after, before=self._before).spans(origin.order)
        return in_period and not any(group.isdisjoint(own) for group in self._origin_tags)

    def shows_all(self, memory: MemoryRecord) -> bool:
        """Whether the record itself proves that nothing of it is hidden. It lists only so many sources."""
        if (self._sessions is not None and not self._sessions.issuperset(memory.sessions)) or self._owes(
            memory
        ):
            return False
        return self._only_sessions or (
            len(memory.sources) < INLINE_SOURCES and all(map(self.shows, memory.sources))
        )

    def shows_whole(self, part: ChainRecord) -> bool:
        """Whether a long chain's head, or one of its pages, proves by itself that nothing of it is hidden."""
        if not (part.pages or part.page_of) or part.dirty or not self._only_sessions:
            return False
        readable = self._sessions
        return all(not self._owes(s) and all(map(self.shows, s.sources)) for s in part.statements) and all(
            (readable is None or readable.issuperset(page.sessions)) and not self._owes(page)
            for page in part.pages
        )

    def without_lent_words(self, statement: Statement) -> Statement:
        """Only its content is its own, if its labels have words from a hidden session."""
        if not self._owes(statement):
            return statement
        return statement.replace(summary=summarise(statement.content), topic=None, questions=(), lenders=())

    def shows_session_of(self, hit: Hit) -> bool:
        return self._sessions is None or hit.features["session"] in self._session_features

    def of_messages(self, where: Where, *, in_any_session: bool = False) -> Where:
        """Exactly the messages that match both."""
        sessions = [] if in_any_session else self._session_tags
        groups = [*where.tags, *sessions, *map(tuple, self._origin_tags)]
        return self._within_period(replace(where, tags=groups))

    def of_memories(self, where: Where) -> Where:
        """At least the memories that match both. A memory has one position, and its sources many times."""
        origins = [(*group, tags.MANY_SOURCES) for group in self._origin_tags]
        where = replace(where, tags=[*where.tags, *self._session_tags, *origins])
        if self._after or self._before:
            return replace(self._within_period(where), unbounded=tags.SEVERAL_SOURCES)
        return where

    def of_divisible_memories(self) -> Where:
        """At least the memories with both visible and hidden sources."""
        divisible = tags.SEVERAL_SESSIONS if self._only_sessions else tags.SEVERAL_SOURCES
        return Where("memory", self.of_memories(Where("memory", [divisible])).tags)

    def _within_period(self, where: Where) -> Where:
        after = max(filter(None, [where.after, self._after]), default=None)
        return replace(
            where, after=after, before=min(filter(None, [where.before, self._before]), default=None)
        )

    def _owes(self, wording: Wording | Page) -> bool:
        return (
            bool(wording.lenders)
            and self._sessions is not None
            and not self._keys.issuperset(wording.lenders)
        )

    @cached_property
    def _session_features(self) -> frozenset[str]:
        return frozenset(map(session_feature, self._sessions or ()))

    @cached_property
    def _keys(self) -> frozenset[str]:
        return frozenset(map(session_key, self._sessions or ()))
