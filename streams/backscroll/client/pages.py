"""Follows a paged operation's cursor to its end."""

from collections.abc import AsyncIterator

from backscroll.client.transport import Transport
from backscroll.model.ids import ProfileRef
from backscroll.model.requests import R, Request


async def pages(transport: Transport, ref: ProfileRef, request: Request[R]) -> AsyncIterator[R]:
    while True:
        page = await transport.call(ref, request)
        yield page
        if not (cursor := getattr(page, "cursor", None)):
            return
        request = request.model_copy(update={"cursor": cursor})
