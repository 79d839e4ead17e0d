"""What an agent has been given. Whoever starts the server decides, and no argument of a tool can widen it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from backscroll.client.profile import Profile
from backscroll.model.errors import InvalidInput
from backscroll.model.requests import Recall
from backscroll.model.wire import quote_value


@dataclass(frozen=True)
class Target:
    profile: Profile
    further: dict[str, Profile] = field(default_factory=dict)
    """Profiles of the same namespace that it may also recall from, by name."""
    sessions: Sequence[str] | None = None
    """If it is pinned, all that it may read and write."""
    read_only: bool = False

    @classmethod
    def of(
        cls,
        profile: Profile,
        further: Sequence[Profile],
        sessions: Sequence[str] | None,
        read_only: bool = False,
    ) -> Self:
        """Refuses now what every recall would be refused for."""
        by_name = {other.name: other for other in further if other.name != profile.name}
        Recall.parse({"query": "?", "profiles": [*by_name], "where": {"sessions": sessions}})
        return cls(profile, by_name, sessions, read_only)

    def named(self, name: str | None) -> Profile:
        if name is None or name == self.profile.name:
            return self.profile
        if name not in self.further:
            raise InvalidInput(f'"profile" is not one that this server reads: {quote_value(name)}')
        return self.further[name]

    def readable(self, wanted: Sequence[str] | None = None) -> Sequence[str] | None:
        """The `sessions` for a read that asks for these."""
        if wanted is None or self.sessions is None:
            return self.sessions if wanted is None else wanted
        return sorted(set(wanted).intersection(self.sessions))

    def writable(self, session_id: str | None) -> str | None:
        """The session for a write that names this one. Pinned, the default is the first."""
        if self.sessions is None or session_id in self.sessions:
            return session_id
        if session_id is None and self.sessions:
            return self.sessions[0]
        raise InvalidInput(
            f'"session_id" is not one that this server is pinned to: {quote_value(session_id)}'
        )
