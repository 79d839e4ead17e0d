"""Slack's Web API, with its failures as ours."""

from collections.abc import AsyncIterator
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.http_retry.builtin_async_handlers import AsyncRateLimitErrorRetryHandler
from slack_sdk.web.async_client import AsyncWebClient

from backscroll.model.errors import NotFound, Unauthorized, Unavailable

_PAGE_ITEMS = 200
_RATE_LIMIT_RETRIES = 20
_REFUSALS = (
    "invalid_auth",
    "not_authed",
    "account_inactive",
    "token_revoked",
    "token_expired",
    "missing_scope",
    "not_allowed_token_type",
)
_PASSING = ("ratelimited", "internal_error", "fatal_error", "service_unavailable", "request_timeout")


class SlackApi:
    def __init__(self, bot_token: str, app_token: str, url: str, user_token: str | None) -> None:
        self.app_token = app_token
        self._user_token = user_token
        self.web = AsyncWebClient(bot_token, base_url=url.rstrip("/") + "/")
        self.web.retry_handlers.append(AsyncRateLimitErrorRetryHandler(_RATE_LIMIT_RETRIES))

    async def all(self, method: str, key: str, **arguments: str) -> list[Any]:
        return [item async for page in self.pages(method, key, **arguments) for item in page]

    async def pages(self, method: str, key: str, **arguments: str) -> AsyncIterator[list[dict[str, Any]]]:
        cursor = None
        while True:
            page = await self.call(method, None, limit=_PAGE_ITEMS, cursor=cursor, **arguments)
            yield page[key]
            if not (cursor := page.get("response_metadata", {}).get("next_cursor")):
                return

    async def call(self, method: str, token: str | None = None, **arguments: object) -> Any:
        try:
            given = {name: value for name, value in arguments.items() if value is not None}
            return (
                await self.web.api_call(method, data=given, params={"token": token} if token else None)
            ).data
        except SlackApiError as error:
            body = getattr(error.response, "data", None)
            code = body.get("error") if isinstance(body, dict) else None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unavailable(f"Slack cannot be reached: {str(error) or 'timed out'}") from None
        if code in _REFUSALS:
            # By Slack's reference, a bot's token may be refused the threads of a channel.
            if method == "conversations.replies" and self._user_token and not token:
                return await self.call(method, self._user_token, **arguments)
            whose = "bot" if not token else "app" if token == self.app_token else "user"
            raise Unauthorized(f"Slack refused the {whose} token for {method}: {code}; see docs/bots.md")
        kind = Unavailable if code is None or code in _PASSING else NotFound
        raise kind(f"Slack's {method} failed: {code or 'no answer'}")
