"""What a chat platform gives the watcher, and takes from it."""

from collections.abc import AsyncGenerator, Collection
from dataclasses import dataclass
from typing import Protocol

from backscroll.bots.progress import Progress
from backscroll.model.message import Message


@dataclass(frozen=True)
class Channel:
    id: str
    session: str
    """Names the channel's session, and its own profile."""
    private: bool


@dataclass(frozen=True)
class Posted:
    """A message, new or edited. Never one of the bot's own."""

    channel: Channel
    message: Message


@dataclass(frozen=True)
class Request:
    """A message addressed to the bot."""

    channel: Channel
    message: Message
    text: str
    """Its words, without the mention."""


@dataclass(frozen=True)
class Deleted:
    channel: Channel
    external_id: str


@dataclass(frozen=True)
class CatchUpNeeded:
    """The channel may hold something that the watcher has not seen."""

    channel_id: str
    routine: bool = False
    """Nothing is likely to have been missed, so questions need not wait for it."""


Change = Posted | Request | Deleted


@dataclass(frozen=True)
class SourceLink:
    label: str
    url: str | None


@dataclass(frozen=True)
class Reply:
    text: str
    """Plain text, which the platform must show as such."""
    links: tuple[SourceLink, ...] = ()


class Platform(Protocol):
    """Raises `Unavailable` for what may pass, `NotFound` for a channel out of reach, and `Unauthorized`."""

    async def sign_in(self) -> str:
        """Checks the credentials, and returns a name for the bot's account that no other has."""

    def listen(self, progress: Progress) -> AsyncGenerator[Change | CatchUpNeeded, None]:
        """What happens from now on, with `CatchUpNeeded` for every channel at first and after any gap."""

    def catch_up(self, channel_id: str, progress: Progress) -> AsyncGenerator[list[Change], None]:
        """What was missed. A page has been dealt with by the time that the next is asked for."""

    async def reply(self, request: Request, reply: Reply) -> None:
        """Answers in the request's thread."""

    async def askers_channels(self, request: Request) -> list[Channel] | None:
        """If only the asker will see the reply, the channels that they are a member of now."""

    async def has_outsiders(self, channel: Channel) -> bool:
        """Whether a public channel has readers, such as guests, who may not read the other public ones."""

    async def public_channels(self, channel_ids: Collection[str]) -> list[Channel]:
        """The channels that are public now, out of these at least."""

    async def close(self) -> None: ...
