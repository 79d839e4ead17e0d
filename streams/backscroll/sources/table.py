"""CSV with a header, under the column names that people use."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from backscroll.model.errors import InvalidInput
from backscroll.model.message import Message
from backscroll.model.wire import quote_value
from backscroll.sources.corrections import corrected
from backscroll.sources.field_names import FIELD_NAMES, plain_name
from backscroll.sources.files import LINE_BYTES, File
from backscroll.sources.reader import (
    DateOrder,
    DerivedIds,
    Item,
    Note,
    Options,
    Problem,
    Skip,
    convert_or_problem,
    in_session,
    message_or_skip,
)
from backscroll.sources.times import (
    BUDDHIST_YEARS,
    UTC_ASSUMED,
    in_common_era,
    in_zone,
    infer_date_order,
    read_time,
)

_DELIMITERS = ",;\t|"
_PROBED_LINES = 20
_ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
_POINT_ZERO = re.compile(r"\A(\d+)\.0\Z")
_SERIAL_DATE = re.compile(r"\d{5}([.,]\d+)?")
_UNNAMED_SESSION = "csv"
_UNNAMED = Note(f'its rows that name no session joined the session "{_UNNAMED_SESSION}"; see --session')
_BY_OPENING = Note(
    "its rows that name no session got one from the first of them; "
    "to import a file that overlaps it without repeats, give both the same --session"
)


@dataclass(frozen=True)
class _Header:
    line: int
    delimiter: str
    cells: list[str]
    columns: dict[str, int]


def recognises(head: str, paths: set[str]) -> bool:
    header = None if paths - {""} else _find_header(head)
    # In JSON that is broken from its first line, `"text": "",` would pass for a header.
    return header is not None and ":" not in header.cells[header.columns["content"]]


def read(file: File, options: Options) -> Iterator[Item]:
    header = _find_header(file.head())
    if header is None:
        raise Problem('has no header row with a column named "content", "text" or "message"')
    csv.field_size_limit(LINE_BYTES)
    rows = (row for row in _rows(file, header) if not isinstance(row, Problem))
    order = infer_date_order(((line, _when(row)) for line, row in rows), options)
    return in_session(_messages(file, header, order, options), options.session)


def _find_header(head: str) -> _Header | None:
    """The row that names the most fields, which a title above it does not."""
    found = []
    for number, line in enumerate(head.split("\n")[:_PROBED_LINES], 1):
        for delimiter in _DELIMITERS:
            cells = next(
                csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True), []
            )
            names = list(map(plain_name, cells))
            columns = {}
            for field, aliases in FIELD_NAMES.items():
                if name := next((alias for alias in aliases if alias in names), None):
                    columns[field] = names.index(name)
            if "content" in columns:
                found.append(_Header(number, delimiter, cells, columns))
    return max(found, key=lambda header: len(header.columns), default=None)


def _rows(file: File, header: _Header) -> Iterator[tuple[int, dict[str, str]] | Problem]:
    lines = (line for number, line in file.lines() if number > header.line)
    reader = csv.reader(
        lines, delimiter=header.delimiter, skipinitialspace=header.delimiter != "\t", strict=True
    )
    while True:
        line = header.line + reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            yield Problem(f"is not valid CSV ({error}); check its quotes", line)
            yield from _swallowed(line, header.line + reader.line_num)
            continue
        filled = [index for index, cell in enumerate(cells) if cell.strip()]
        if not filled or cells == header.cells:
            continue
        if filled[-1] >= len(header.cells) or len(cells) <= header.columns["content"]:
            yield Problem(f"has {len(cells)} cells where the header has {len(header.cells)}", line)
            yield from _swallowed(line, header.line + reader.line_num)
        else:
            yield line, {name: cells[i].strip() for name, i in header.columns.items() if i < len(cells)}


def _swallowed(first: int, last: int) -> Iterator[Problem]:
    """Nothing says whether these lines are rows of their own or the rest of a cell, so none is stored."""
    for line in range(first + 1, last + 1):
        yield Problem(f"was not read: it is inside the quote that opens on line {first}", line)


def _when(row: dict[str, str]) -> str:
    if "date" in row and ":" in row["date"]:
        return row.get("timestamp") or row["date"]
    return row.get("timestamp") or f"{row.get('date', '')} {row.get('time', '')}".strip()


def _messages(file: File, header: _Header, order: DateOrder, options: Options) -> Iterator[Item]:
    ids, former_ids = DerivedIds(), DerivedIds()
    notes: set[Note] = set()

    def moment(text: str | None, field: str) -> datetime | None:
        if not text:
            return None
        if _SERIAL_DATE.fullmatch(text):
            raise InvalidInput(
                f"{quote_value(text)} is a spreadsheet's day number; format that column as a date"
            )
        if (common := in_common_era(text, order)) != text:
            notes.add(BUDDHIST_YEARS)
        written = read_time(common, order, field)
        if written.tzinfo is None and options.zone is None:
            notes.add(UTC_ASSUMED)
        return in_zone(written, options.zone)

    def message(row: dict[str, str]) -> Message | Skip:
        if _ROUNDED_NUMBER.fullmatch(given := row.get("external_id", "")):
            raise InvalidInput(
                f"the id {quote_value(given)} was rounded by a spreadsheet; save that column as text"
            )
        # A column of numbers with a gap in it comes back from a data frame as 12.0.
        row |= {
            key: _POINT_ZERO.sub(r"\1", value) for key, value in row.items() if key.endswith(("_id", "_to"))
        }
        name, when = row.get("external_id"), moment(_when(row), "timestamp")
        session = row.get("session_id") or options.session
        if when and not name:
            name = ids.next(f"{when:%Y-%m-%dT%H:%M:%S}", row.get("author"), row["content"])
            # Such an id is the same in every file, whereas two files' own ids could clash in one session.
            if not session:
                session = _UNNAMED_SESSION
                notes.add(_UNNAMED)
        elif not session:
            notes.add(_BY_OPENING)
        fields = {
            **row,
            "role": row.get("role", "").lower() or "user",
            "url": row.get("url") or None,
            "session_id": session,
            "external_id": name,
            "timestamp": when,
            "edited_at": moment(row.get("edited_at"), "editedAt"),
        }
        item = message_or_skip(
            row["content"], **{key: value for key, value in fields.items() if key != "content"}
        )
        if in_common_era(_when(row), order) != _when(row):
            with suppress(InvalidInput):
                literal = f"{read_time(_when(row), order):%Y-%m-%dT%H:%M:%S}"
                former = row.get("external_id") or former_ids.next(literal, row.get("author"), row["content"])
                return corrected(item, external_id=former)
        return item

    for row in _rows(file, header):
        yield row if isinstance(row, Problem) else convert_or_problem(row[0], message, row[1])
    yield from sorted(notes, key=lambda note: note.text)
