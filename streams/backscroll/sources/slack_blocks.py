"""The words in a Slack message's blocks and attachments, in Slack's own markup."""

from typing import Any

from backscroll.model.wire import Wire
from backscroll.sources.reader import Many

# Where a block or an element keeps what it shows. Buttons and menus are not something said.
_SHOWN = ("title", "text", "description", "fields", "elements", "rows")
_CONTROLS = ("actions", "input")
_RUNS_OF_TEXT = ("rich_text_section", "rich_text_quote", "rich_text_preformatted")
_REFERENCES = {
    "user": ("<@{}>", "user_id"),
    "channel": ("<#{}>", "channel_id"),
    "broadcast": ("<!{}>", "range"),
    "emoji": (":{}:", "name"),
}


class _Field(Wire):
    title: Any = None
    value: Any = None


class Attachment(Wire):
    pretext: str | None = None
    title: str | None = None
    text: str | None = None
    fallback: str | None = None
    fields: Many[_Field] | None = None
    blocks: list[Any] | None = None
    author_name: str | None = None
    is_share: bool = False

    @property
    def words(self) -> str:
        fields = [
            ": ".join(str(part) for part in (field.title, field.value) if part not in (None, ""))
            for field in self.fields or []
        ]
        parts = [self.pretext, self.title, self.text, *fields, block_text(self.blocks)]
        return "\n".join(filter(None, parts)) or self.fallback or ""


def block_text(node: object, separator: str = "\n") -> str:
    """A line for each part of a block, or of a list of blocks."""
    if isinstance(node, list):
        # A list inside a list is a table's row.
        return separator.join(filter(None, (block_text(each, " | ") for each in node)))
    if not isinstance(node, dict):
        return node if isinstance(node, str) else ""
    kind = str(node.get("type"))
    if kind in _CONTROLS:
        return ""
    if kind in _REFERENCES:
        markup, key = _REFERENCES[kind]
        return markup.format(node.get(key))
    if kind == "link":
        return f"<{node.get('url')}|{node.get('text') or ''}>"
    between = "" if kind in _RUNS_OF_TEXT else "\n"
    return "\n".join(filter(None, (block_text(node.get(key), between) for key in _SHOWN)))
