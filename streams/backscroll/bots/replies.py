"""What the bot does when spoken to: answer, remember or forget."""

import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import quote

from backscroll.bots.platform import Reply, Request, SourceLink
from backscroll.bots.scope import Scope, recall
from backscroll.client.connection import Client
from backscroll.language.questions import QUESTION_MARKS
from backscroll.language.terms import index_terms, query_terms
from backscroll.model.errors import InvalidInput, NotFound, Unavailable
from backscroll.model.ids import is_digest
from backscroll.model.memory import Candidate, Source

UNKNOWN = "I don't know: I found nothing about that in what I remember."
HELP = 'Ask me about anything said here. You can also tell me "remember …" or "forget …".'

_COMMAND = re.compile(
    r"(?:please,?\s+)?(remember|forget)\b[\s:,]*(?:(?:that|about)\s+)?(.*)", re.I | re.DOTALL
)
_PING = re.compile(r"@(?=(?:room|here|channel|everyone|all)\b)", re.IGNORECASE)
_FLUSH_SECONDS = 5
_LINKS = 5
_CHOICES = 3
_REPLY_CHARACTERS = 3000


def reads_as_request(text: str) -> bool:
    """For a direct message, where nobody mentions the one they are writing to."""
    return text.endswith(QUESTION_MARKS) or text.lower() == "help" or _COMMAND.match(text) is not None


async def respond(client: Client, scope: Scope, request: Request) -> Reply:
    try:
        reply = await _carry_out(client, scope, request)
    except InvalidInput as error:
        reply = Reply(f"I can't do that: {error}.")
    text = reply.text if len(reply.text) <= _REPLY_CHARACTERS else reply.text[:_REPLY_CHARACTERS] + "…"
    return Reply(_muted(text), reply.links)


def _muted(text: str) -> str:
    """A word joiner keeps `@room` readable, and keeps servers and bridges from acting on it."""
    return _PING.sub("@\u2060", text)


async def _carry_out(client: Client, scope: Scope, request: Request) -> Reply:
    text, message = request.text, request.message
    # "Remember when we moved?" is a question.
    command = None if text.endswith(QUESTION_MARKS) else _COMMAND.match(text)
    if not (command[2] if command else text) or text.lower() == "help":
        return Reply(HELP)
    if command and command[1].lower() == "remember":
        memory = await scope.home.remember(
            command[2],
            message.session_id,
            message.author,
            message.timestamp,
            author_id=message.author_id,
            sessions=scope.sessions,
        )
        return Reply(f"I'll remember: {memory.content}")
    # What was said a moment ago is still in an open window. Recall works without it, too.
    with suppress(Unavailable):
        await scope.home.flush(timeout=_FLUSH_SECONDS)
    if command:
        return await _forget(scope, command[2])
    result = await recall(client, scope, text, message.timestamp)
    if not result.answer:
        return Reply(UNKNOWN)
    cited = {candidate.id: candidate.sources for candidate in result.candidates}
    return Reply(result.answer, _links(source for name in result.citations for source in cited.get(name, [])))


async def _forget(scope: Scope, words: str) -> Reply:
    """Forgets a memory only when the words leave no doubt which is meant."""
    name = words.strip("`. ")
    if not is_digest(name):
        found = (await scope.home.recall(words, answer=False, sessions=scope.sessions)).candidates
        memories = [
            candidate for candidate in found if candidate.kind == "memory" and candidate.status == "current"
        ]
        meant = [candidate for candidate in memories if _contains(candidate, words)]
        if len(meant) != 1:
            return _ask_which(
                meant or memories, [candidate for candidate in found if _contains(candidate, words)]
            )
        name = meant[0].id
    try:
        memory = await scope.home.forget(name, sessions=scope.sessions)
    except NotFound:
        return Reply("I have no memory with that id.")
    return Reply(f"Forgotten: {memory.content}", _links(memory.sources))


def _contains(candidate: Candidate, words: str) -> bool:
    authors = " ".join(source.author or "" for source in candidate.sources)
    wanted = set(query_terms(words))
    return bool(wanted) and wanted <= set(
        index_terms(f"{candidate.summary} {candidate.content} {authors}").split()
    )


def _ask_which(memories: list[Candidate], matches: list[Candidate]) -> Reply:
    if matches and all(candidate.kind == "message" for candidate in matches):
        links = _links(source for candidate in matches for source in candidate.sources)
        return Reply("I hold that only as messages. Delete them, and I'll erase them too.", links)
    if not memories:
        return Reply("I have no memory like that, so I forgot nothing.")
    choices = "".join(f"\n• {candidate.summary} (forget {candidate.id})" for candidate in memories[:_CHOICES])
    return Reply(f"I forgot nothing yet. If you mean one of these, tell me its id:{choices}")


def _links(sources: Iterable[Source]) -> tuple[SourceLink, ...]:
    links = []
    for source in list({source.id: source for source in sources}.values())[:_LINKS]:
        label = ", ".join(filter(None, [source.author, f"{source.timestamp:%Y-%m-%d}"]))
        # Anyone who can ingest can set a link, and markup in one could ping.
        is_web = source.url is not None and source.url.startswith(("https://", "http://"))
        url = quote(source.url or "", safe="%/:?#&=!$+,;~") if is_web else None
        links.append(SourceLink(_muted(" ".join(label.split())), url))
    return tuple(links)
