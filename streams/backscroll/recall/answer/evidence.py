"""The evidence as a model reads it: as many lines as its budget holds, in exchanges."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import date

from backscroll.inference.prompt import quoted, tokens
from backscroll.language.dates import annotate_dates
from backscroll.language.folding import fold
from backscroll.language.matching import QueryTerms
from backscroll.model.clock import from_ms
from backscroll.recall.answer.excerpts import shortened
from backscroll.recall.answer.lines import Line
from backscroll.store.records import MemoryRecord, MessageRecord, Origin

# A long text first gets this share of the budget, times its priority. It gets more if any is left over.
LONGEST_SHARE = 0.25
# Less of a long text than this says too little.
LEAST_TOKENS = 75
FILLER_BYTES = 16
AUTHORS = 3
# After a longer pause, only a reply continues an exchange.
PAUSE_MS = 30 * 60_000
# The budget counts as full once this many lines have not fitted.
MISSES = 4


def fill(lines: Sequence[Line], terms: Collection[str], budget: int) -> list[Line]:
    """Those that fit, still in order of priority, with their dates resolved and long texts shortened."""
    query_terms = QueryTerms(terms)
    prompts = {line.message_id: line.answers for line in reversed(lines) if line.answers}
    chosen: dict[str, Line] = {}
    whole: dict[str, str] = {}
    wordings, misses = set(), 0
    for line in lines:
        line = replace(line, answers=prompts.get(line.message_id))
        if line.record.id in chosen or (chosen and _is_filler(line, query_terms)):
            continue
        text = line.text
        if isinstance(line.record, MessageRecord):
            text = annotate_dates(text, line.record.said)
        wording = origin(line).author, fold(text), line.answers, line.candidate.status
        if wording in wordings:
            continue
        allowed = max(LEAST_TOKENS, int(budget * LONGEST_SHARE * line.priority))
        whole[line.record.id] = text
        added = _without_retold(chosen | {line.record.id: _cut(line, text, terms, allowed)}, whole)
        if not chosen or _cost(added.values()) <= budget:
            chosen = added
            wordings.add(wording)
        elif (misses := misses + 1) == MISSES:
            break
    for id, line in chosen.items():
        if line.text != whole[id] and (spare := budget - _cost(chosen.values())) > 0:
            chosen[id] = _cut(line, whole[id], terms, tokens(quoted(line.text)) + spare)
    return list(_without_retold(chosen, whole).values())


def exchanges(lines: Sequence[Line]) -> list[list[Line]]:
    """The lines that belong together, oldest first."""
    groups = {line.message_id: {line.message_id} for line in lines}
    times = {line.message_id: origin(line).said_at for line in lines}
    for line in lines:
        is_near = line.beside in times and abs(times[line.beside] - origin(line).said_at) <= PAUSE_MS
        for other in (line.answers, line.beside if is_near else None):
            if other in groups:
                merged = groups[line.message_id] | groups[other]
                groups |= dict.fromkeys(merged, merged)
    grouped: dict[str, list[Line]] = {}
    for line in sorted(lines, key=lambda line: origin(line).order):
        grouped.setdefault(min(groups[line.message_id]), []).append(line)
    return list(grouped.values())


def rows(grouped: Sequence[Sequence[Line]]) -> list[str]:
    """Each exchange under its day, with the lines numbered from 1 throughout."""
    written = []
    numbers: dict[str, int] = {}
    number = 0
    for exchange in grouped:
        day = origin(exchange[0]).said.date()
        written.append(f"# {day:%a} {day}")
        for line in exchange:
            number += 1
            reply = f", to {numbers[line.answers]}" if line.answers in numbers else ""
            written.append(f"{number}. ({_label(line, day)}{reply}) {quoted(line.text)}")
            numbers[line.message_id] = number
    return written


def origin(line: Line) -> Origin:
    return line.record.sources[0] if isinstance(line.record, MemoryRecord) else line.record


def _is_filler(line: Line, query_terms: QueryTerms) -> bool:
    """A word or two that answers nobody, and has nothing of the question."""
    is_tiny = isinstance(line.record, MessageRecord) and len(line.text.encode()) < FILLER_BYTES
    return is_tiny and not (line.answers or "?" in line.text or query_terms.found_in(line.text))


def _cut(line: Line, text: str, terms: Collection[str], allowed: int) -> Line:
    return replace(line, text=shortened(text, terms, len(text) * allowed // tokens(quoted(text))))


def _without_retold(chosen: Mapping[str, Line], whole: Mapping[str, str]) -> dict[str, Line]:
    """A current memory adds nothing to its sources, once all of them are there in full."""

    def is_retold(line: Line) -> bool:
        return (
            isinstance(line.record, MemoryRecord)
            and line.candidate.status == "current"
            and all(s.id in chosen and chosen[s.id].text == whole[s.id] for s in line.record.sources)
        )

    return {id: line for id, line in chosen.items() if not is_retold(line)}


def _cost(lines: Collection[Line]) -> int:
    return sum(map(tokens, rows(exchanges(list(lines)))))


def _label(line: Line, day: date) -> str:
    candidate, record, said = line.candidate, line.record, origin(line).said
    when = f"{said:%H:%M}" if said.date() == day else f"{said.date()} {said:%H:%M}"
    authors = list(dict.fromkeys(quoted(source.author) for source in candidate.sources if source.author))
    notes = [f"{when} by {' and '.join(authors[:AUTHORS])}" if authors else when]
    if isinstance(record, MemoryRecord):
        notes.append(f"{record.type} memory")
    elif record.role != "user" or not authors:
        notes.append(record.role)
    if candidate.status == "superseded":
        ended = record.valid_to if isinstance(record, MemoryRecord) else None
        notes.append(f"replaced on {from_ms(ended).date()}" if ended else "since replaced")
    elif candidate.status != "current":
        notes.append(candidate.status)
    return ", ".join(notes)
