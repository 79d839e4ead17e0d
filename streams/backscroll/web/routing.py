"""What the API's routes share: the caller, the profile in the path, and how a body is read."""

import inspect
import warnings
from collections.abc import Callable, Collection, Coroutine
from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import APIRouter, Depends, Path, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer

from backscroll.model import requests
from backscroll.model.errors import InvalidInput
from backscroll.model.fields import read_fields
from backscroll.model.filters import Filter
from backscroll.model.ids import DEFAULT_NAMESPACE, NAMESPACE_PATTERN, ProfileRef, check_namespace
from backscroll.model.request import MEANT_AS_FILTERS
from backscroll.model.request import Request as Operation
from backscroll.web.caller import Caller
from backscroll.web.envelope import Failure

# FastAPI silences this while it wraps a body's model, but our models are built later, on first use.
warnings.filterwarnings("ignore", "The 'alias' attribute with value 'body'")

PROFILE = "/namespaces/{namespace}/profiles/{profile}"

NAMESPACE_SCHEMA: dict[str, Any] = {"pattern": NAMESPACE_PATTERN}
NamespaceSegment = Annotated[str, Path(json_schema_extra=NAMESPACE_SCHEMA, examples=["default"])]
Segment = Annotated[str, Path(description="Up to 256 characters, percent-encoded.", min_length=1)]


def decode_segment(segment: str, field: str) -> str:
    try:
        return unquote(segment, errors="strict")
    except UnicodeDecodeError:
        raise InvalidInput(f'"{field}" is not percent-encoded UTF-8') from None


def authenticate(request: Request) -> Caller:
    state = request.app.state
    return Caller(state.tokens.access_for(request.headers.get("authorization", "")), state.transport)


async def profile_in_path(namespace: NamespaceSegment, profile: Segment) -> ProfileRef:
    return ProfileRef(decode_segment(namespace, "namespace"), decode_segment(profile, "profile"))


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


CallerDep = Annotated[Caller, Depends(_caller)]
ProfileDep = Annotated[ProfileRef, Depends(profile_in_path)]


def refuse_filters(request: Request, but: Collection[str] = ()) -> None:
    """A filter in a URL that takes none would otherwise be dropped, like any unknown parameter."""
    for name in request.query_params:
        if name not in but and (name in MEANT_AS_FILTERS or name in Filter.model_fields):
            raise InvalidInput(
                f'"{name}" is not a parameter of this route: a filter goes in "where", if it takes one'
            )


class _JsonRequest(Request):
    """A request whose body is JSON, whatever it was labelled: `curl -d` calls it a form."""

    def __init__(self, request: Request, body: bytearray) -> None:
        super().__init__({**request.scope, "headers": [(b"content-type", b"application/json")]})
        self.fields = read_fields(bytes(body), "the body") if body and not body.isspace() else {}
        body.clear()

    async def body(self) -> bytes:
        """FastAPI asks for the JSON only if this is not empty."""
        return b"{}"

    async def json(self) -> Any:
        return self.fields


class _GuardedRoute(APIRoute):
    """Checks access, then the limits. A dependency would run only after FastAPI had read the whole body."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        declared = ["where"] if "where" in inspect.signature(self.endpoint).parameters else []

        async def guarded(request: Request) -> Response:
            caller = request.state.caller = authenticate(request)
            refuse_filters(request, but=declared)
            if self.body_field is None:
                return await handle(request)
            kind: Any = self.body_field.field_info.annotation
            caller.access.check(_namespace_of(request, kind), writes=kind.writes)
            async with request.app.state.uploads.read(request) as body:
                parsed = _JsonRequest(request, body)
                try:
                    return await handle(parsed)
                finally:
                    # As with the bytes: a traceback must not keep them past their share of the budget.
                    parsed.fields.clear()

        return guarded


def _namespace_of(request: Request, kind: type) -> str | None:
    """None if the URL does not settle it. The caller checks every request again as it sends it."""
    if "namespace" in request.path_params:
        return check_namespace(decode_segment(request.path_params["namespace"], "namespace"))
    if issubclass(kind, Operation) and kind is not requests.ListNamespaces:
        return check_namespace(request.query_params.get("namespace", DEFAULT_NAMESPACE))
    return None


def api_router(tag: str) -> APIRouter:
    return APIRouter(
        tags=[tag],
        route_class=_GuardedRoute,
        # This only puts the scheme in the OpenAPI document.
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        responses={
            "4XX": {"model": Failure, "description": "Refused. The message says why."},
            503: {"model": Failure, "description": "A broker, store or model cannot be used now."},
        },
        generate_unique_id_function=lambda route: route.name,
    )
