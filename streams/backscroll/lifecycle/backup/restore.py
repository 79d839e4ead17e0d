"""Takes an export's records back in. A restore is a write like any other: stamped, and safe to replay."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from backscroll.language.masking import Mask
from backscroll.lifecycle.backup import archive
from backscroll.lifecycle.erase import sweep
from backscroll.lifecycle.propagate import propagate_changes, recover_on_failure, rematerialise
from backscroll.memories.chain_store import update_chains
from backscroll.memories.chains import marked_dirty, with_forgetting, with_statements
from backscroll.memories.context import ProfileContext
from backscroll.memories.erased_authors import mark_inherited_author
from backscroll.memories.markers import Markers, live_messages, mark_inherited, read_markers
from backscroll.memories.versions import version_runs
from backscroll.model.clock import Stamp, credible, item_stamp, offset_minutes, to_ms
from backscroll.pipeline.deduplicate import store_deduplicated
from backscroll.pipeline.message_records import (
    invalidated,
    masked_metadata,
    tombstone_record,
    with_content,
    with_marks_of,
)
from backscroll.store.records import (
    ChainRecord,
    Corrected,
    Forgotten,
    Inherited,
    Merge,
    MessageRecord,
    Replaced,
    Statement,
)

# Stands for the chunk of a message that was extracted elsewhere.
_EXTRACTED = "restored"

_Said = archive.ArchivedMessage | archive.DeletedMessage


async def restore(profile: ProfileContext, entries: Sequence[archive.Entry], stamp: Stamp) -> int:
    """Returns how many of the records changed anything."""
    if stamp <= (await read_markers(profile)).profile:
        return 0
    with recover_on_failure(profile):
        count = sum([await _inherit(profile, e, stamp) for e in entries if isinstance(e, archive.Deletion)])
        for entry in entries:
            if isinstance(entry, archive.ErasedAuthor):
                erasure = Inherited(deleted=entry.until, home=entry.origin, restored=stamp)
                count += await mark_inherited_author(profile, entry.author, erasure)
        said = {item_stamp(stamp, n): e for n, e in enumerate(entries) if isinstance(e, _Said)}
        count += await _restore_messages(profile, said, stamp)
        chains = {e.id: e for e in entries if isinstance(e, archive.Chain)}
        statements = [e for e in entries if isinstance(e, archive.ArchivedStatement)]
        return count + await _restore_chains(profile, chains, statements, stamp)


async def _inherit(profile: ProfileContext, deletion: archive.Deletion, stamp: Stamp) -> bool:
    markers = await read_markers(profile, filter(None, [deletion.session_id]))
    inherited = Inherited(deleted=deletion.until, home=deletion.origin, restored=stamp)
    if inherited.until <= markers.erased_until(deletion.session_id):
        return False
    marker = await mark_inherited(profile, deletion.session_id, inherited)
    await sweep(profile, marker)
    return marker.unswept


async def _restore_messages(profile: ProfileContext, said: Mapping[Stamp, _Said], stamp: Stamp) -> int:
    if not said:
        return 0
    markers = await read_markers(profile, (entry.session_id for entry in said.values()))
    arrivals, revived = [], set()
    for own, entry in said.items():
        message = _message(entry, own, profile.mask).replace(home=entry.origin, restored=stamp)
        if _deleted_since(markers, message, stamp):
            continue
        if markers.covers(message):
            revived.add(message.id)
            message = message.replace(accepted=own, revision=own)
        arrivals.append(message)

    def combine(stored: MessageRecord | None, new: MessageRecord) -> MessageRecord | None:
        # What was written since the deletion is newer than anything from before it.
        return None if stored and new.id in revived else _newer(stored, new, stamp)

    result = await store_deduplicated(profile, arrivals, combine=combine)
    await propagate_changes(profile, result.stale)
    profile.wake("window")
    profile.wake("embed")
    return sum(result.changed)


def _deleted_since(markers: Markers, message: MessageRecord, stamp: Stamp) -> bool:
    return stamp <= max(markers.erased_until(message.session_id), markers.erased_by(message))


def _message(entry: _Said, own: Stamp, mask: Mask) -> MessageRecord:
    """A stamp from a clock that ran ahead would outlast deletions and flushes, so it is replaced."""
    accepted = min(entry.accepted, own)
    if isinstance(entry, archive.DeletedMessage):
        return tombstone_record(entry.id, entry.session_id, accepted).replace(replaced=entry.replaced)
    message = MessageRecord(
        **entry.model_dump(by_alias=False, include=_COPIED),
        metadata=masked_metadata(entry.metadata, mask),
        said_at=credible(to_ms(entry.timestamp), min(entry.arrival, own)),
        utc_offset=offset_minutes(entry.timestamp),
        accepted=accepted,
        arrival=min(entry.arrival, own),
        revision=min(entry.revision, own),
        exported_revision=entry.revision,
        edited=entry.edit or "",
        forgotten=tuple(Forgotten(span=hidden.span, at=to_ms(hidden.at)) for hidden in entry.forgotten),
        forgotten_at=to_ms(entry.forgotten_at) if entry.forgotten_at else None,
        corrected=tuple(Corrected(**dict(mark)) for mark in entry.corrected),
        replaces=Replaced(**dict(entry.replaces)) if entry.replaces else None,
        chunk=_EXTRACTED if entry.extracted_by else "",
        modelled=entry.extracted_by == "model",
    )
    if (masked := mask(entry.content)) == entry.content:
        return message
    # The statements' spans no longer fit the text.
    return with_content(invalidated(message, message.revision), masked).replace(stale=False)


_COPIED = {
    *("id", "session_id", "content", "role", "author", "author_id", "external_id", "thread_id", "url"),
    *("reply_to", "remembered", "memory_type", "follows", "versions", "awaits_original"),
}


def _newer(stored: MessageRecord | None, new: MessageRecord, stamp: Stamp) -> MessageRecord | None:
    """The exported message, if it is a later version than the one here."""
    if stored is None:
        return new
    if stored.deleted:
        return None
    if new.deleted:
        return new.replace(stale=True, accepted=max(new.accepted, stored.accepted))
    if stored.edited or new.edited:
        is_later = (new.edited, not new.awaits_original) > (stored.edited, not stored.awaits_original)
    else:
        is_later = new.revision > stored.revision and not set(new.versions) <= set(stored.versions)
    if not is_later:
        return _marked_as_exported(stored, new)
    here = with_content(stored, new.content).forgotten
    new = with_marks_of(new, stored).replace(stale=True, accepted=stored.accepted, home=stored.home)
    new = new.replace(versions=tuple(dict.fromkeys(stored.versions + new.versions)))
    # The export's statements would bring back what was forgotten here.
    return invalidated(new, stamp) if here or new.revision == stored.revision else new


def _marked_as_exported(stored: MessageRecord, new: MessageRecord) -> MessageRecord | None:
    """A forgotten sentence comes with its statement. These marks have none to bring them."""
    marked = with_marks_of(stored, new.replace(forgotten=()))
    if marked.forgotten_at is not None and stored.forgotten_at is None:
        return marked.replace(stale=True)
    return (
        stored.replace(corrected=marked.corrected) if len(marked.corrected) > len(stored.corrected) else None
    )


async def _restore_chains(
    profile: ProfileContext,
    chains: Mapping[str, archive.Chain],
    entries: Sequence[archive.ArchivedStatement],
    stamp: Stamp,
) -> int:
    live = await live_messages(profile, (source.id for entry in entries for source in entry.sources))
    # A message that a later restore brought back is no business of this one's replay.
    messages = {id: message for id, message in live.items() if message.restored <= stamp}
    filed: dict[str, list[archive.ArchivedStatement]] = defaultdict(list)
    for entry in entries:
        if all(
            s.id in messages and s.span[0] < s.span[1] <= len(messages[s.id].content) for s in entry.sources
        ):
            filed[entry.chain].append(entry)
    await _reextract_partly_restored(profile, entries, messages)
    counts: dict[str, int] = {}

    def add(id: str, stored: ChainRecord | None) -> ChainRecord | None:
        chain = stored or ChainRecord(id=id)
        outlined = _outlined(chain, chains[id]) if id in chains else None
        news = _news(chain, filed.get(id, []), messages, profile.mask)
        counts[id] = len(news) + bool(outlined)
        return with_statements(outlined or chain, news) or outlined

    places = {
        id: [max(messages[source.id].order for source in entry.sources) for entry in added]
        for id, added in filed.items()
        if id not in chains
    }
    stored = await update_chains(profile.records, [*chains, *filed], add, adding=places)
    await rematerialise(profile, list(stored.values()))
    return sum(counts.values())


def _outlined(chain: ChainRecord, entry: archive.Chain) -> ChainRecord | None:
    """With the export's retired ids and its merge, where they concern no memory that is here."""
    retired = sorted(set(entry.retired) - set(chain.retired) - version_runs(chain).keys())
    merged = Merge(**dict(entry.merged)) if entry.merged and not (chain.merged or chain.statements) else None
    if not retired and not merged:
        return None
    return marked_dirty(
        chain.replace(retired=(*chain.retired, *retired), merged=merged or chain.merged), chain.statements
    )


def _news(
    chain: ChainRecord,
    entries: Sequence[archive.ArchivedStatement],
    messages: Mapping[str, MessageRecord],
    mask: Mask,
) -> list[Statement]:
    """The statements of messages that came with them, and word that one which is here was forgotten."""
    known = {statement.id: statement for statement in chain.statements}
    news, overtaken = [], []
    for entry in entries:
        statement = _statement(entry, messages, mask)
        if here := known.get(statement.id):
            if here.forgotten_at is None and statement.forgotten_at is not None:
                news.append(
                    here.replace(
                        forgotten_at=statement.forgotten_at, forgotten_under_seal=entry.forgotten_under_seal
                    )
                )
        elif all(_came_along(source, messages) for source in entry.sources):
            accepted = max(source.revision for source in entry.sources)
            if accepted < statement.revision:
                overtaken.append((statement, accepted))
            else:
                news.append(statement)
    return [*news, *with_forgetting(chain, overtaken)]


def _came_along(source: archive.Cited, messages: Mapping[str, MessageRecord]) -> bool:
    """Any other message has been, or will be, extracted here."""
    return source.id in messages and messages[source.id].exported_revision == source.revision


def _statement(
    entry: archive.ArchivedStatement, messages: Mapping[str, MessageRecord], mask: Mask
) -> Statement:
    return Statement(
        **entry.model_dump(by_alias=False, include={"chain", "claim", "type", "topic", "about", "until"}),
        ends_for=entry.ends_for or "",
        content=mask(entry.content),
        summary=mask(entry.summary),
        rule_chain=entry.rule_chain or "",
        questions=tuple(map(mask, entry.questions)),
        lenders=entry.lenders,
        sources=tuple(messages[source.id].cite(source.span) for source in entry.sources),
        forgotten_at=to_ms(entry.forgotten_at) if entry.forgotten_at else None,
        forgotten_under_seal=entry.forgotten_under_seal,
    )


async def _reextract_partly_restored(
    profile: ProfileContext,
    entries: Sequence[archive.ArchivedStatement],
    messages: Mapping[str, MessageRecord],
) -> None:
    """A statement that came with only some of its sources is extracted again from those, once."""
    left = {
        source.id: messages[source.id]
        for entry in entries
        if not all(_came_along(source, messages) for source in entry.sources)
        for source in entry.sources
        if _came_along(source, messages) and messages[source.id].chunk == _EXTRACTED
    }
    if await profile.records.update_existing(
        list(left.values()),
        lambda m: m.reopen() if m.chunk == _EXTRACTED else None,
    ):
        profile.wake("window")
