"""WhatsApp's exported text, from Android (`date, time - Name: text`) or iOS (`[date, time] Name: text`)."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import PurePath

from backscroll.model.errors import InvalidInput
from backscroll.model.limits import CONTENT_BYTES
from backscroll.model.message import Message
from backscroll.sources.corrections import corrected
from backscroll.sources.files import File
from backscroll.sources.reader import (
    DateOrder,
    DerivedIds,
    Item,
    Note,
    Options,
    Problem,
    Skip,
    convert_or_problem,
    message_or_skip,
)
from backscroll.sources.times import (
    BETWEEN,
    BUDDHIST_YEARS,
    CLOCK,
    NUMERIC_DATE,
    UTC_ASSUMED,
    in_common_era,
    in_zone,
    infer_date_order,
    read_time,
)
from backscroll.sources.whatsapp_headers import DIRECTION_MARKS, Header, find_header

# iOS opens whatever the app wrote, rather than a person, with a left-to-right mark.
_APP_MARK = "\u200e"
# The only headers that release 0.1.0 knew. It took any other for more text of the message before.
_FIRST_KNOWN = re.compile(
    rf"[\u200e\u200f\ufeff]*(?P<ios>\[)?(?P<time>{NUMERIC_DATE}{BETWEEN}{CLOCK})(?(ios)\]|\s[-–])\s",
    re.IGNORECASE,
)
# A notice can hold a colon too, but only inside the quotes of a group's name.
_AUTHOR = re.compile(r'((?:[^:"“„«\n]|["“„«][^:"“”»\n]*["”“»]){1,100}?):(?:\s|(?=\W)|$)')
_ATTACHMENT = re.compile(
    r"\A(?:<(?=[^<>\n]*[ \u3000-\u9fff])[^<>\n=]{1,40}>|[^\n]{1,200}\.\w{2,5} \((?:file attached|"
    r"archivo adjunto|arquivo anexado|Datei angehängt|fichier joint|file allegato)\))$",
    re.MULTILINE,
)
_FILE_NAME = re.compile(r"[^\n]{1,200}\.\w{2,5} \([^()\n]{1,40}\)")
_EDITED = re.compile(
    r"\s*(?:\u200e<[^<>\n]{1,60}>|<(?:This message was edited|Se editó este mensaje\.?|Mensagem editada"
    r"|Diese Nachricht wurde bearbeitet\.?|Ce message a été modifié)>)\Z"
)
_DELETED = {
    "this message was deleted",
    "you deleted this message",
    "se eliminó este mensaje",
    "eliminaste este mensaje",
    "mensagem apagada",
    "diese nachricht wurde gelöscht",
    "ce message a été supprimé",
}
_COPY_NUMBER_AND_SUFFIX = re.compile(r"( ?\(\d{1,2}\))?(\.txt|\.zip)?(\.gz)?$", re.IGNORECASE)
_PROBED_LINES = 10
# Outside these, the phone kept another calendar, such as the Persian.
_YEARS = range(2000, 2057)
_UNNAMED_SESSION = "whatsapp"
_UNNAMED = Note(
    f'its name is not one that WhatsApp gives, so it joined the session "{_UNNAMED_SESSION}"; see --session'
)
_PASTED = Note("lines that open with a time in another style were kept as text pasted into a message")


@dataclass
class _Entry:
    line: int
    header: Header
    raw: str
    """Its lines, header and all."""
    holds_pasted: bool = False

    @property
    def text(self) -> str:
        return self.raw[self.header.length :]

    @property
    def is_ios(self) -> bool:
        return "ios" in self.header.frame

    @property
    def is_media(self) -> bool:
        return self.is_ios and self.raw.startswith(_APP_MARK)


def recognises(head: str, paths: set[str]) -> bool:
    return any(map(_opening, head.strip().split("\n")[:_PROBED_LINES]))


def read(file: File, options: Options) -> Iterator[Item]:
    written = ((e.line, e.header.date) for e in _entries(file) if isinstance(e, _Entry))
    order = infer_date_order(written, options)
    session = options.session or _session(file)
    if session is None:
        yield _UNNAMED
    if options.zone is None:
        yield UTC_ASSUMED
    ids, former_ids = DerivedIds(), DerivedIds()
    for run in _runs(_entries(file)):
        if isinstance(run, Problem):
            yield run
            continue
        dates = [in_common_era(entry.header.date, order, two_digits=True) for entry in run]
        items = [
            convert_or_problem(e.line, _message, e, date, session or _UNNAMED_SESSION, order, ids, options)
            for e, date in zip(run, dates, strict=True)
        ]
        former = _former_id(run, order, former_ids)
        if former and former not in (item.external_id for item in items if isinstance(item, Message)):
            items = [corrected(i, external_id=former) if isinstance(i, Message) else i for i in items]
        yield from items
        if dates[0] != run[0].header.date:
            yield BUDDHIST_YEARS
        if any(entry.holds_pasted for entry in run):
            yield _PASTED


def _session(file: File) -> str | None:
    """The chat's name is only in the name of the file, or on iOS of the zip around `_chat.txt`."""
    path = PurePath(file.name)
    for name in (path.name, path.parent.name if path.name == "_chat.txt" else ""):
        if "WhatsApp" in name and " " in name:
            return unicodedata.normalize("NFC", _COPY_NUMBER_AND_SUFFIX.sub("", name))
    return None


def _opening(line: str) -> Header | None:
    header = find_header(line)
    # "25.03.25, 10:00 sharp - at the park" is a line of someone's message.
    return header if header and (header.hour is not None or _AUTHOR.match(line, header.length)) else None


def _entries(file: File) -> Iterator[_Entry | Problem]:
    entry = None
    for number, line in file.lines():
        header = _opening(line)
        # Messages copied into a message open in a style of their own.
        if header and (entry is None or header.style == entry.header.style):
            if entry:
                yield entry
            entry = _Entry(number, header, line)
        elif entry is None:
            if line.strip():
                yield Problem("does not open with a date and time, as a WhatsApp message does", number)
        elif len(entry.raw) <= 2 * CONTENT_BYTES:
            entry.raw += line
            entry.holds_pasted |= header is not None
    if entry:
        yield entry


def _message(
    entry: _Entry, date: str, session: str, order: DateOrder, ids: DerivedIds, options: Options
) -> Message | Skip:
    opening = _AUTHOR.match(entry.text)
    if not opening:
        return Skip.NOTICE
    body = _body(entry)
    if _bare(body).lower().rstrip(".") in _DELETED:
        return Skip.DELETED
    text = "\n".join(filter(None, [_typed(entry), _marked(entry)]))
    if not text and body.startswith(_APP_MARK) and entry.is_ios and not entry.is_media:
        return Skip.NOTICE
    wall = entry.header.time(date, order)
    if wall.year not in _YEARS:
        raise InvalidInput(f"the year {wall.year} is of neither the common nor the Buddhist era")
    return message_or_skip(
        text,
        session_id=session,
        external_id=_external_id(wall, text, ids),
        author=" ".join(_bare(opening[1]).removeprefix("~").split()),
        timestamp=in_zone(wall, options.zone),
    )


def _external_id(wall: datetime, text: str, ids: DerivedIds) -> str:
    # The author is left out: the name is the one in the phone's contacts on the day of the export.
    return ids.next(f"{wall:%Y-%m-%dT%H:%M}", unicodedata.normalize("NFKC", text))


def _bare(text: str) -> str:
    return text.translate(DIRECTION_MARKS)


def _body(entry: _Entry) -> str:
    opening = _AUTHOR.match(entry.text)
    lines = entry.text[opening.end() :].strip().split("\n") if opening else []
    return _EDITED.sub("", "\n".join(line.rstrip() for line in lines))


def _is_marked(entry: _Entry, body: str) -> bool:
    return entry.is_media or body.startswith(_APP_MARK)


def _typed(entry: _Entry) -> str:
    """What stands before the app's mark. On iOS a caption does, and the attachment's name follows."""
    body = _body(entry)
    text = _bare(_ATTACHMENT.sub("", body.partition(_APP_MARK)[0] if _is_marked(entry, body) else body))
    return "" if text.strip() == "null" else text.strip()


def _marked(entry: _Entry) -> str:
    """What a person chose or wrote after the app's mark: a poll, an event, a place or a caption."""
    body = _body(entry)
    if not _is_marked(entry, body):
        return ""
    first, _, rest = _bare(body.partition(_APP_MARK)[2]).partition("\n")
    is_placeholder = _ATTACHMENT.match(first) or _FILE_NAME.fullmatch(first)
    # On iOS, a line alone is a notice or a placeholder in the phone's language. Android's have no author.
    is_said = "://" in first or not entry.is_ios or (rest and not entry.is_media)
    return f"{first if is_said and not is_placeholder else ''}\n{rest}".strip()


def _runs(entries: Iterator[_Entry | Problem]) -> Iterator[list[_Entry] | Problem]:
    """The entries, grouped as release 0.1.0 joined them."""
    run: list[_Entry] = []
    size = 0
    for entry in entries:
        if isinstance(entry, Problem):
            yield entry
            continue
        if run and (_FIRST_KNOWN.match(entry.raw) or size > 2 * CONTENT_BYTES):
            yield run
            run, size = [], 0
        run.append(entry)
        size += len(entry.raw)
    if run:
        yield run


def _former_id(run: list[_Entry], order: DateOrder, ids: DerivedIds) -> str | None:
    """The external id of what release 0.1.0 stored for the run, if it stored anything."""
    if known := _FIRST_KNOWN.match(run[0].raw):
        with suppress(InvalidInput):
            if text := _typed(replace(run[0], raw="".join(entry.raw for entry in run))):
                return _external_id(read_time(known["time"], order), text, ids)
    return None
