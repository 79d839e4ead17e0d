"""Whether everyone in a Slack channel is a full member of the workspace."""

import time
from typing import Any

from backscroll.bots.slack_api import SlackApi
from backscroll.model.errors import NotFound

# Up to so many members are looked up one by one. For more, the whole list of users costs fewer calls.
_FEW_MEMBERS = 30
_DIRECTORY_SECONDS = 600
_SHARED = ("is_shared", "is_ext_shared", "is_org_shared", "is_pending_ext_shared")
_OUTSIDER = ("is_restricted", "is_ultra_restricted", "is_stranger")


class Members:
    def __init__(self, api: SlackApi) -> None:
        self._api = api
        self._outsiders: dict[str, bool] = {}
        self._expires = 0.0

    async def has_outsiders(self, channel: dict[str, Any]) -> bool:
        if any(map(channel.get, _SHARED)):
            return True
        try:
            members = await self._api.all("conversations.members", "members", channel=channel["id"])
            listed = await self._directory() if len(members) > _FEW_MEMBERS else {}
            for member in members:
                if listed[member] if member in listed else await self._look_up(member):
                    return True
        except NotFound:
            # Whoever Slack will not describe may be one.
            return True
        return False

    async def _look_up(self, user_id: str) -> bool:
        return _is_outsider((await self._api.call("users.info", user=user_id))["user"])

    async def _directory(self) -> dict[str, bool]:
        if time.monotonic() >= self._expires:
            users = await self._api.all("users.list", "members")
            self._outsiders = {user["id"]: _is_outsider(user) for user in users}
            self._expires = time.monotonic() + _DIRECTORY_SECONDS
        return self._outsiders


def _is_outsider(user: dict[str, Any]) -> bool:
    return any(map(user.get, _OUTSIDER))
