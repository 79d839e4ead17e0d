"""Identifiers. All of them are part of the stored format."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from backscroll.model.errors import InvalidInput
from backscroll.model.limits import NAME_CHARACTERS, NAMESPACE_CHARACTERS

DEFAULT_NAMESPACE = "default"
DEFAULT_SESSION = "default"
EXPORT_FORMAT = "backscroll-export"
NAMESPACE_PATTERN = f"^[A-Za-z0-9_-]{{1,{NAMESPACE_CHARACTERS}}}$"

_NAMESPACE = re.compile(NAMESPACE_PATTERN)
_DIGEST = re.compile(r"[0-9a-f]{32}")
_SURROGATE = re.compile("[\ud800-\udfff]")


def digest(*fields: str | None) -> str:
    """SHA-256 cut to 128 bits. Each field is framed by its length, so no two lists of fields collide."""
    framed = ""
    for field in fields:
        framed += "-" if field is None else f"{len(field)}:{field}"
    return hashlib.sha256(framed.encode()).hexdigest()[:32]


def is_digest(text: str) -> bool:
    return _DIGEST.fullmatch(text) is not None


def content_id(session: str, role: str, content: str, author: str | None, external_id: str | None) -> str:
    """Names one wording of a message. The timestamp is left out: clients re-stamp what they re-send."""
    return digest("content", session, role, content, author, external_id)


def named_message_id(session: str, external_id: str) -> str:
    """Names a message that has an external id, through all its edits."""
    return digest("message", session, external_id)


def session_key(session: str) -> str:
    """Stands for a session in a record that may outlive it."""
    return digest("session", session)[:16]


def check_namespace(name: str) -> str:
    if not isinstance(name, str) or not _NAMESPACE.fullmatch(name):
        raise InvalidInput(f'"namespace" must be 1 to {NAMESPACE_CHARACTERS} letters, digits, "-" or "_"')
    return name


@dataclass(frozen=True)
class ProfileRef:
    """A profile's full name."""

    namespace: str
    name: str

    def __post_init__(self) -> None:
        check_namespace(self.namespace)
        if not isinstance(self.name, str) or not 0 < len(self.name) <= NAME_CHARACTERS:
            raise InvalidInput(f'"profile" must be 1 to {NAME_CHARACTERS} characters')
        if _SURROGATE.search(self.name):
            raise InvalidInput('"profile" is not valid Unicode')
        # A subclass of `str`, such as numpy's or an enum's, could not be stored.
        for field in ("namespace", "name"):
            object.__setattr__(self, field, str.__str__(getattr(self, field)))

    @classmethod
    def parse(cls, key: str) -> Self:
        """Reads `team` or `namespace/team`."""
        namespace, slash, name = key.partition("/")
        return cls(namespace, name) if slash else cls(DEFAULT_NAMESPACE, key)

    @classmethod
    def whole(cls, namespace: str) -> Self:
        """The address of a request about a namespace, for which the profile does not matter."""
        return cls(namespace, "-")

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"

    @cached_property
    def scope(self) -> str:
        """What stands for the name in file names, routing and document ids."""
        return digest("profile", self.key)
