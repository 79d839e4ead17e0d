"""Bearer tokens, and what each may do."""

import hashlib
import hmac
import re

from backscroll.model.errors import InvalidInput, Unauthorized
from backscroll.model.ids import check_namespace
from backscroll.model.network import check_token
from backscroll.model.wire import Wire
from backscroll.settings import Settings

_SCOPED = "BACKSCROLL_SCOPED_TOKENS"
_ENTRY = re.compile(r"(?P<token>[^:]+):(?P<namespaces>[^:]+):(?P<right>read|write)")


class Forbidden(Unauthorized):
    """The caller is known, and may not do this."""


class Access(Wire):
    """What a token may do."""

    namespaces: list[str] | None = None
    """Null stands for all of them."""
    read_only: bool = False

    def check(self, namespace: str | None, *, writes: bool = False) -> None:
        if namespace is not None and self.namespaces is not None and namespace not in self.namespaces:
            raise Forbidden(f'this token is not for the namespace "{namespace}"')
        if writes and self.read_only:
            raise Forbidden("this token may only read")


class Tokens:
    def __init__(self, settings: Settings) -> None:
        granted = [(check_token(settings.token.get_secret_value()), Access())] if settings.token else []
        if settings.scoped_tokens:
            entries = settings.scoped_tokens.get_secret_value().split()
            granted += [_scoped(entry, number) for number, entry in enumerate(entries, 1)]
        self._by_hash = {_hash(token): access for token, access in granted}
        if len(self._by_hash) < len(granted):
            raise InvalidInput(f"{_SCOPED}: a token is given twice, or is also BACKSCROLL_TOKEN")

    @property
    def required(self) -> bool:
        return bool(self._by_hash)

    def access_for(self, authorization: str) -> Access:
        """Takes the value of an `Authorization` header."""
        if not self.required:
            return Access()
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer":
            raise Unauthorized("a token is required: send `Authorization: Bearer`, or set BACKSCROLL_TOKEN")
        # Hashes are of one length and all are compared, so the time taken says nothing of any token.
        given = _hash(token.strip())
        matches = [access for known, access in self._by_hash.items() if hmac.compare_digest(known, given)]
        if not matches:
            raise Unauthorized("the token is not one that this server accepts")
        return matches[0]


def _hash(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


def _scoped(entry: str, number: int) -> tuple[str, Access]:
    # An error gives the entry's number and never its text, which holds a secret.
    found = _ENTRY.fullmatch(entry)
    if not found:
        raise InvalidInput(
            f"{_SCOPED}: entry {number} must be TOKEN:NAMESPACES:read or TOKEN:NAMESPACES:write, "
            "with commas between namespaces and spaces only between entries"
        )
    names = found["namespaces"]
    try:
        namespaces = None if names == "*" else sorted(set(map(check_namespace, names.split(","))))
    except InvalidInput as error:
        raise InvalidInput(f"{_SCOPED}: entry {number}: {error}") from None
    access = Access(namespaces=namespaces, read_only=found["right"] == "read")
    return check_token(found["token"], _SCOPED), access
