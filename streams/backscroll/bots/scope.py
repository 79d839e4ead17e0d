"""What a reply may draw on: only what everyone who will see it may read."""

from dataclasses import dataclass
from datetime import datetime

from backscroll.bots.platform import Platform, Request
from backscroll.bots.profile_router import ProfileRouter
from backscroll.client.connection import Client
from backscroll.client.profile import Profile
from backscroll.model.limits import RECALLED_PROFILES
from backscroll.model.results import RecallResult


@dataclass(frozen=True)
class Scope:
    home: Profile
    """The profile of the channel that was asked in, and the only one that a request can change."""
    profiles: list[str]
    sessions: list[str] | None = None
    """None for all of them."""


async def scope_of(request: Request, platform: Platform, router: ProfileRouter) -> Scope:
    """Asks the platform each time, since people leave channels and channels close."""
    channel, home = request.channel, router.profile(request.channel)
    if (joined := await platform.askers_channels(request)) is not None:
        channels = [channel, *joined]
        return Scope(home, router.holders(channels), list({each.session: None for each in channels}))
    if not router.shares(channel):
        return Scope(home, [home.name])
    if await platform.has_outsiders(channel):
        return Scope(home, [home.name], [channel.session])
    # A channel that has been made private leaves its messages in the shared profile.
    contributors = router.contributors | {channel.id}
    public = await platform.public_channels(contributors)
    if contributors <= {each.id for each in public}:
        return Scope(home, [home.name])
    return Scope(home, [home.name], list({each.session: None for each in [channel, *public]}))


async def recall(client: Client, scope: Scope, question: str, asked_at: datetime | None) -> RecallResult:
    async def ask(profiles: list[str], answer: bool) -> RecallResult:
        return await client.recall(
            question, profiles, answer=answer, reference_date=asked_at, sessions=scope.sessions
        )

    profiles = scope.profiles
    # Someone may be in more channels than one recall can read. The profiles with the best evidence go on.
    while len(profiles) > RECALLED_PROFILES:
        found = await ask(profiles[:RECALLED_PROFILES], answer=False)
        best = {candidate.profile for candidate in found.candidates}
        profiles = profiles[RECALLED_PROFILES:] + [
            name for name in profiles[:RECALLED_PROFILES] if name in best
        ]
    return await ask(profiles, answer=True)
