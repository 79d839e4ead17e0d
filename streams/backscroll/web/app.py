"""The application, over a transport that is open."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from backscroll.client.transport import Transport
from backscroll.web import cloudflare, operations
from backscroll.web.envelope import failure
from backscroll.web.gate import API, Gate
from backscroll.web.tokens import Tokens


def create_app(transport: Transport, tokens: Tokens) -> FastAPI:
    app = FastAPI(
        title="Backscroll",
        summary="Long-term memory for chat platforms and AI agents.",
        description=f"`/client/v4/accounts/{{any}}/agent-memory` may stand for `{API}`.",
        version=version("backscroll"),
        # These pages load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        # With an empty name at its end, the path of one deletion would lead to that of a larger one.
        redirect_slashes=False,
        exception_handlers={HTTPException: _refuse, RequestValidationError: _refuse},
    )
    app.state.transport, app.state.tokens = transport, tokens
    app.add_middleware(Gate, tokens=tokens)
    app.include_router(cloudflare.router, prefix=API)
    app.include_router(operations.router, prefix=API)
    return app


async def _refuse(_: Request, error: Exception) -> Response:
    return failure(error)
