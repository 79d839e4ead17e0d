"""The transport as one token may use it. Every route and MCP tool reaches the engine through this."""

import contextlib
from dataclasses import dataclass
from typing import cast

from backscroll.client.profile import Profile
from backscroll.client.transport import Transport
from backscroll.model.errors import NotFound
from backscroll.model.ids import ProfileRef
from backscroll.model.request import R, Request
from backscroll.model.requests import GetNamespace, ListNamespaces
from backscroll.model.results import Namespace, NamespacePage
from backscroll.web.tokens import Access


@dataclass(frozen=True)
class Caller:
    access: Access
    _transport: Transport

    async def open(self) -> None:
        """The server opens and closes the transport that its callers share."""

    async def close(self) -> None:
        pass

    async def call(self, ref: ProfileRef, request: Request[R]) -> R:
        if isinstance(request, ListNamespaces) and self.access.namespaces is not None:
            return cast(R, await self._own_namespaces(self.access.namespaces, request))
        self.access.check(ref.namespace, writes=request.writes)
        return await self._transport.call(ref, request)

    def profile(self, ref: ProfileRef) -> Profile:
        return Profile(lambda: self, ref)

    async def _own_namespaces(self, names: list[str], request: ListNamespaces) -> NamespacePage:
        # Filtering the engine's pages would not do: their cursors name other people's namespaces.
        found: list[Namespace] = []
        for name in names:
            if name > (request.cursor or ""):
                with contextlib.suppress(NotFound):
                    found.append(await self.call(ProfileRef.whole(name), GetNamespace()))
            if len(found) > request.limit:
                return NamespacePage(namespaces=found[:-1], cursor=found[-2].name)
        return NamespacePage(namespaces=found)
