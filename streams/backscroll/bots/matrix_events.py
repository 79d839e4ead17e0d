"""Matrix events, and the messages in them. Any member can send any content, so none of it is trusted."""

import re
from typing import Any
from urllib.parse import quote, unquote

from pydantic import Field

from backscroll.bots.platform import Channel
from backscroll.model.message import Message
from backscroll.model.wire import Moment, Name, Wire

Content = dict[str, Any]

_WRITTEN = ("m.text", "m.emote", "m.notice")
# Older clients open a reply with a quotation of what it answers.
_QUOTATION = re.compile(r"\A(?:>.*\n)+\n?")
_PILL = re.compile(r'<a href="https://matrix\.to/#/([^"?]{1,800})[^"]{0,800}">([^<]{0,300})</a>')


def _at(value: object, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _text_at(value: object, *keys: str) -> str | None:
    found = _at(value, *keys)
    return found if isinstance(found, str) else None


class Event(Wire):
    event_id: Name
    type: str
    sender: str
    origin_server_ts: Moment
    content: Content = Field(default_factory=dict)
    unsigned: Content = Field(default_factory=dict)
    redacts: str | None = None

    def related(self, kind: str) -> str | None:
        relation = self.content.get("m.relates_to")
        return _text_at(relation, "event_id") if _at(relation, "rel_type") == kind else None

    @property
    def replaced_id(self) -> str | None:
        return self.related("m.replace") if self.type == "m.room.message" else None

    @property
    def redacted_id(self) -> str | None:
        # Room version 11 moved the field into the content.
        return self.redacts or _text_at(self.content, "redacts") if self.type == "m.room.redaction" else None

    @property
    def is_redacted(self) -> bool:
        return "redacted_because" in self.unsigned

    @property
    def new_content(self) -> Content:
        found = self.content.get("m.new_content")
        return found if isinstance(found, dict) else {}

    @property
    def latest_content(self) -> Content:
        """With the newest edit applied, which the server bundles with the event."""
        found = _at(self.unsigned, "m.relations", "m.replace", "content", "m.new_content")
        return found if isinstance(found, dict) else self.content

    @property
    def opened_the_room(self) -> bool:
        before = self.unsigned.get("prev_content")
        return isinstance(before, dict) and not is_public(self.type, before)


def is_public(kind: str, state: Content) -> bool:
    """Whether this part of a room's state lets anyone come and read what was said."""
    if kind == "m.room.join_rules":
        return state.get("join_rule") == "public"
    return state.get("history_visibility", "shared") in ("shared", "world_readable")


def to_message(
    channel: Channel, event: Event, content: Content, author: str, edited_at: object
) -> Message | None:
    kind, text = content.get("msgtype"), _text_at(content, "body") or ""
    # A file's body is its name, unless it has a name besides: then the body is a caption.
    if kind not in _WRITTEN and content.get("filename") in (None, text):
        return None
    answered = _text_at(event.content, "m.relates_to", "m.in_reply_to", "event_id")
    if answered and text.startswith(("> <@", "> * <@")):
        text = _QUOTATION.sub("", text)
    if not text.strip():
        return None
    thread = event.related("m.thread")
    # In a thread, clients name the latest message for the sake of those that show no threads.
    is_fallback = thread and _at(event.content, "m.relates_to", "is_falling_back")
    return Message.parse(
        {
            "content": f"{author} {text.strip()}" if kind == "m.emote" else text.strip(),
            "role": "assistant" if kind == "m.notice" else "user",
            "session_id": channel.session,
            "external_id": event.event_id,
            "thread_id": thread,
            "reply_to": thread if is_fallback else answered or thread,
            "author": author,
            "author_id": event.sender,
            "timestamp": event.origin_server_ts,
            "edited_at": edited_at,
            "url": f"https://matrix.to/#/{quote(channel.id, safe='!:')}/{quote(event.event_id, safe='$:')}",
        }
    )


def addressed_words(message: Message, content: Content, user_id: str, name: str) -> str | None:
    """What a message says to the user, or None if it does not mention them. A notice is never answered."""
    marked = (_text_at(content, "formatted_body") or "").rpartition("</mx-reply>")[2]
    labels = [label for target, label in _PILL.findall(marked) if unquote(target) == user_id]
    listed = _at(content, "m.mentions", "user_ids")
    names = "|".join(map(re.escape, filter(None, [*labels, name, user_id[1:].partition(":")[0]])))
    by_id = rf"{re.escape(user_id)}(?!\.?[\w-])"
    typed = re.search(rf"{by_id}|\A(?:@(?:{names})(?![\w:-])|@?(?:{names})[:,]\s)", message.content, re.I)
    if message.role != "user" or not (typed or labels or (isinstance(listed, list) and user_id in listed)):
        return None
    mention = rf"(?:{by_id}|(?<!\w)@?(?:{names})(?!\w))[:,]?"
    return re.sub(mention, "", message.content, count=1, flags=re.IGNORECASE).strip()
