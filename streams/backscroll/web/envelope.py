"""Cloudflare's envelope, which every reply of the API comes in."""

import logging
from operator import not_
from typing import Any, Generic, Literal, Self, TypeVar

from fastapi import Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException

from backscroll.model import errors
from backscroll.model.request import Request
from backscroll.model.results import Receipt
from backscroll.model.wire import describe
from backscroll.web.body import TooSlow
from backscroll.web.tokens import Forbidden

T = TypeVar("T")

log = logging.getLogger(__name__)

# A subclass stands before its base.
_STATUSES: dict[type[errors.BackscrollError], int] = {
    errors.AlreadyExists: 409,
    errors.InvalidInput: 400,
    Forbidden: 403,
    errors.Unauthorized: 401,
    errors.NotFound: 404,
    TooSlow: 408,
    errors.Unavailable: 503,
}
# 10000 and 10008 are Cloudflare's. Any other code is 10000 plus the status.
_CODES = {401: 10000, 409: 10008}
_OWN_CODES_FROM = 10000
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}}


class Problem(BaseModel):
    code: int
    message: str


class _Envelope(BaseModel):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    errors: list[Problem] = Field(default_factory=list)
    messages: list[Problem] = Field(default_factory=list)


class Reply(_Envelope, Generic[T]):
    result: T
    success: Literal[True] = True
    applied: list[str] = Field(default=[], exclude_if=not_, description="The filters that were applied.")
    ignored: list[str] = Field(default=[], exclude_if=not_, description="The request's unknown fields.")

    def to(self, request: Request[Any]) -> Self:
        """The reply, saying what became of the request's fields."""
        return self.model_copy(update={"applied": request.conditions, "ignored": request.ignored})


class PageInfo(BaseModel):
    cursor: str | None
    """Null on the last page."""
    per_page: int
    count: int


class Page(Reply[list[T]], Generic[T]):
    result_info: PageInfo


class Ingested(Reply[None]):
    result_info: Receipt


class Failure(_Envelope):
    result: None = None
    success: Literal[False] = False


def failure(error: Exception) -> Response:
    status, message = _status_and_message(error)
    headers = _HEADERS.get(status) or getattr(error, "headers", None)
    problem = Problem(code=_CODES.get(status, _OWN_CODES_FROM + status), message=message)
    return Response(Failure(errors=[problem]).model_dump_json(), status, headers, "application/json")


def _status_and_message(error: Exception) -> tuple[int, str]:
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        # FastAPI opens the location with "body" or "query", and has its own name for "not an object".
        kind = problem["type"].replace("model_attributes_type", "model_type")
        problem.update(loc=problem["loc"][1:], type=kind)
        return 400, describe(problem)
    if isinstance(error, HTTPException):
        return error.status_code, f"{error.detail}: {errors.UNKNOWN_ROUTE}"
    for known, status in _STATUSES.items():
        if isinstance(error, known):
            return status, str(error)
    log.error("A request failed: %s", errors.explain(error))
    return 500, errors.explain(error)
