"""WhatsApp's exported text, from Android (`date, time - Name: text`) or iOS (`[date, time] Name: text`)."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath

from backscroll.model.limits import CONTENT_BYTES
from backscroll.model.message import Message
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
    CLOCK,
    NUMERIC_DATE,
    UTC_ASSUMED,
    in_zone,
    infer_date_order,
    read_time,
)

# iOS opens whatever the app wrote, rather than a person, with a left-to-right mark.
_APP_MARK = "\u200e"
_DIRECTION_MARKS = dict.fromkeys(map(ord, "\u200e\u200f\u202a\u202b\u202c\u2066\u2067\u2068\u2069\ufeff"))
_OPENING = re.compile(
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
_UNNAMED_SESSION = "whatsapp"
_UNNAMED = Note(
    f'its name is not one that WhatsApp gives, so it joined the session "{_UNNAMED_SESSION}"; see --session'
)


@dataclass
class _Entry:
    line: int
    time: str
    text: str
    is_media: bool = False


def recognises(head: str, paths: set[str]) -> bool:
    return any(_OPENING.match(line) for line in head.strip().split("\n")[:_PROBED_LINES])


def read(file: File, options: Options) -> Iterator[Item]:
    dates = ((entry.line, entry.time) for entry in _entries(file) if entry.time)
    order = infer_date_order(dates, options)
    session = options.session or _session(file)
    if session is None:
        yield _UNNAMED
    if options.zone is None:
        yield UTC_ASSUMED
    ids = DerivedIds()
    for entry in _entries(file):
        if entry.time:
            yield convert_or_problem(
                entry.line, _message, entry, session or _UNNAMED_SESSION, order, ids, options
            )
        else:
            yield Problem("does not open with a date and time, as a WhatsApp message does", entry.line)


def _session(file: File) -> str | None:
    """The chat's name is only in the name of the file, or on iOS of the zip around `_chat.txt`."""
    path = PurePath(file.name)
    for name in (path.name, path.parent.name if path.name == "_chat.txt" else ""):
        if "WhatsApp" in name and " " in name:
            return unicodedata.normalize("NFC", _COPY_NUMBER_AND_SUFFIX.sub("", name))
    return None


def _entries(file: File) -> Iterator[_Entry]:
    entry, ios = None, None
    for number, line in file.lines():
        match = _OPENING.match(line)
        # Messages copied into a message open in the iOS way, on Android too.
        if match and ios in (None, bool(match["ios"])):
            if entry:
                yield entry
            ios = bool(match["ios"])
            entry = _Entry(number, match["time"], line[match.end() :], ios and line.startswith(_APP_MARK))
        elif entry is None:
            entry = _Entry(number, "", line) if line.strip() else None
        elif len(entry.text) <= 2 * CONTENT_BYTES:
            entry.text += line
    if entry:
        yield entry


def _message(
    entry: _Entry, session: str, order: DateOrder, ids: DerivedIds, options: Options
) -> Message | Skip:
    opening = _AUTHOR.match(entry.text)
    if not opening:
        return Skip.NOTICE
    text = _EDITED.sub(
        "", "\n".join(line.rstrip() for line in entry.text[opening.end() :].strip().split("\n"))
    )
    if text.translate(_DIRECTION_MARKS).lower().rstrip(".") in _DELETED:
        return Skip.DELETED
    if text.startswith(_APP_MARK) and not entry.is_media:
        return Skip.NOTICE
    # On iOS a caption is followed by the mark and the attachment's name.
    text = _ATTACHMENT.sub("", text.partition(_APP_MARK)[0] if entry.is_media else text)
    text = text.translate(_DIRECTION_MARKS).strip()
    if text == "null":
        return Skip.NO_TEXT
    author = " ".join(opening[1].translate(_DIRECTION_MARKS).removeprefix("~").split())
    wall = read_time(entry.time, order)
    return message_or_skip(
        text,
        session_id=session,
        # The author is left out: the name is the one in the phone's contacts on the day of the export.
        external_id=ids.next(f"{wall:%Y-%m-%dT%H:%M}", unicodedata.normalize("NFKC", text)),
        author=author,
        timestamp=in_zone(wall, options.zone),
    )
