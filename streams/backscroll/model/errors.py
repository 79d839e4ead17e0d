"""The errors that users see, the same on every transport."""

from typing import ClassVar

UNKNOWN_ROUTE = "see /openapi.json for the routes"


class BackscrollError(Exception):
    """The root of every error that Backscroll raises."""

    code: ClassVar[str] = "internal"


class InvalidInput(BackscrollError):
    """The request is wrong, and sending it again will not help."""

    code = "invalid_input"


class AlreadyExists(InvalidInput):
    """The namespace to create is there already."""

    code = "already_exists"


class NotFound(BackscrollError):
    """No such memory, message, profile or namespace."""

    code = "not_found"


class Unavailable(BackscrollError):
    """A broker, store or model cannot be used now. A write may still apply."""

    code = "unavailable"


class Unauthorized(BackscrollError):
    """The credentials are missing, wrong or not good for this request."""

    code = "unauthorized"


_BY_CODE = {kind.code: kind for kind in (InvalidInput, AlreadyExists, NotFound, Unavailable, Unauthorized)}


def error_from(code: str, message: str) -> BackscrollError:
    """The error that a reply's code and message stand for."""
    return _BY_CODE.get(code, BackscrollError)(message)


def explain(error: Exception) -> str:
    """A failure as it may be logged. Only our own errors are known to quote no message."""
    if isinstance(error, BackscrollError):
        return str(error)
    place = error.__traceback__
    while place and place.tb_next:
        place = place.tb_next
    where = f" in {place.tb_frame.f_code.co_qualname}, line {place.tb_lineno}" if place else ""
    return f"{type(error).__name__}{where}"
