"""The table from a request's class to its handler."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from backscroll.engine.services import Services
from backscroll.engine.stages import Stages
from backscroll.lifecycle.migrate import ensure_migrated, is_outdated, migrate_if_quick
from backscroll.lifecycle.retain import within_retention
from backscroll.memories.context import ProfileContext
from backscroll.memories.filtered import filtered
from backscroll.memories.markers import read_markers
from backscroll.model.clock import Stamp
from backscroll.model.errors import BackscrollError
from backscroll.model.filters import Seal
from backscroll.model.ids import ProfileRef
from backscroll.model.request import R, Request

Q = TypeVar("Q", bound=Request[Any])


class Appended(NamedTuple):
    """Where a write stands on Kafka."""

    stamp: Stamp
    """As the broker gave it, with no correction. Another partition may have the same."""
    partition: int


@dataclass(frozen=True)
class Call:
    profile: ProfileContext
    """For a read, only what its filter leaves. A write has all of it, and reads through `view`."""
    services: Services
    stages: Stages
    stamp: Stamp
    """When the request was accepted. A replay has the stamp of the original."""
    appended: Appended | None = None

    async def view(self, where: Seal | None, name: str | None = None) -> ProfileContext:
        """This profile, or another of its namespace, as a filter and its retention leave it now."""
        ref = self.profile.ref
        profile = self.stages.profile(ProfileRef(ref.namespace, name) if name else ref)
        markers = await read_markers(profile)
        where = await within_retention(profile, markers.retention, where)
        if is_outdated(markers.entry):
            await (ensure_migrated if where else migrate_if_quick)(profile)
        return filtered(profile, where)


@dataclass(frozen=True)
class DeferredResult(Generic[R]):
    """Returned by a handler whose write is durable, but whose result has to be waited for."""

    result: Callable[[], Awaitable[R]]


@dataclass(frozen=True)
class Outcome:
    """What came of a write that is durable, or was refused."""

    _value: Any = None
    error: BackscrollError | None = None

    async def result(self) -> Any:
        if self.error:
            raise self.error
        return await self._value.result() if isinstance(self._value, DeferredResult) else self._value


Handler = Callable[[Call, Q], Awaitable[Any]]

HANDLERS: dict[type[Request[Any]], Handler[Any]] = {}


def handles(kind: type[Q]) -> Callable[[Handler[Q]], Handler[Q]]:
    def register(handler: Handler[Q]) -> Handler[Q]:
        HANDLERS[kind] = handler
        return handler

    return register
