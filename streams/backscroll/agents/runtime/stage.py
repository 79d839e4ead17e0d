"""The agent of a stage whose input is not a topic, but the work that the store holds."""

from collections.abc import AsyncIterable
from typing import Any, Self

import faust

from backscroll.agents.runtime.app import App
from backscroll.engine.scheduler import FairScheduler
from backscroll.model.ids import ProfileRef


class _Turns(faust.Channel[Any]):
    """Each profile as its turn comes. Nothing is buffered, so the rota alone decides who is next."""

    def __init__(self, app: App, rota: FairScheduler) -> None:
        super().__init__(app, is_iterator=True)
        self._due = rota.due()

    def clone(self, **_: Any) -> Self:
        return self

    async def __anext__(self) -> Any:
        return await anext(self._due)


def add_stage(app: App, name: str, rota: FairScheduler) -> None:
    async def agent(profiles: AsyncIterable[ProfileRef]) -> None:
        await rota.serve(profiles)

    function: Any = agent
    app.agent(_Turns(app, rota), name=name)(function)
