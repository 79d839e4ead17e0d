"""Which profile holds a message: its channel's own, or the one that public channels share.

A channel can be opened or closed between a message and its edit, so the channel alone does not say.
"""

from backscroll.bots.platform import Channel
from backscroll.bots.progress import Progress
from backscroll.client.connection import Client
from backscroll.client.profile import Profile
from backscroll.model.message import Message

_HOMES = "homes/"
_OWN = "own"
_SHARED = "shared"


class ProfileRouter:
    def __init__(self, client: Client, progress: Progress, shared: str | None) -> None:
        self._client = client
        self._progress = progress
        self._shared = client.profile(shared) if shared is not None else None
        self.contributors = {scope.removeprefix(_HOMES) for scope in progress.scopes_holding(_SHARED)}
        """The ids of the channels that have written to the shared profile."""

    def shares(self, channel: Channel) -> bool:
        return self._shared is not None and not channel.private

    def profile(self, channel: Channel) -> Profile:
        """Where what is said in the channel now belongs."""
        return self._shared if self._shared and not channel.private else self._own(channel)

    def holders(self, channels: list[Channel]) -> list[str]:
        """The names of the profiles that may hold what was said in the channels, at any time."""
        profiles = filter(None, (self._shared, *map(self._own, channels)))
        return list(dict.fromkeys(profile.name for profile in profiles))

    async def store(self, channel: Channel, messages: list[Message]) -> None:
        """No wording of a message is shared once any wording of it was private."""
        if self._shared is None:
            await _ingest(self._own(channel), messages)
            return
        scope = _HOMES + channel.id
        routes: dict[str, str] = {}
        batches: dict[str, list[Message]] = {_OWN: [], _SHARED: []}
        for message in messages:
            name = str(message.external_id)
            before = routes.get(name) or self._progress.get(scope, name)
            route = _OWN if channel.private or before == _OWN else _SHARED
            batches[route].append(message)
            if (before, route) != (_SHARED, _OWN):
                routes[name] = route
            elif message.edited_at:
                # The new words may not be shared, and the old ones must stop answering.
                await self._shared.delete_message(channel.session, name)
                routes[name] = route
        self._progress.put(scope, routes)
        if batches[_SHARED]:
            self.contributors.add(channel.id)
        await _ingest(self._own(channel), batches[_OWN])
        await _ingest(self._shared, batches[_SHARED])

    async def delete(self, channel: Channel, external_id: str) -> None:
        # From both: an import may have stored the message, which leaves no note of where.
        for profile in filter(None, (self._own(channel), self._shared)):
            await profile.delete_message(channel.session, external_id)

    def _own(self, channel: Channel) -> Profile:
        return self._client.profile(channel.session)


async def _ingest(profile: Profile, messages: list[Message]) -> None:
    if messages:
        # Live ones are backfill too: an edit must not bring back a message of a deleted session.
        await profile.ingest(messages, wait=False, backfill=True)
