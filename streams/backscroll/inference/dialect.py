"""Which optional parameters a server takes, as learnt from what it rejects."""

import re
from dataclasses import dataclass, replace
from typing import Literal, Self

from backscroll.inference.errors import Filtered, OverContext, Rejected

# Less room than this would cut most replies off, so the server is then left to give what it has.
_LEAST_REPLY_TOKENS = 2048
_NUMBER = re.compile(r"\b\d{3,9}\b")
_NAMES_A_PARAMETER = re.compile(r"temperature|max_\w*tokens|response_format|schema|json[ _](?:mode|object)")


@dataclass(frozen=True)
class Dialect:
    reply_tokens: int
    format: Literal["json_schema", "json_object"] | None = "json_schema"
    temperature: bool = True
    # Always sent if it can be: Workers AI stops at 256 tokens otherwise.
    limit: Literal["max_tokens", "max_completion_tokens"] | None = "max_tokens"

    def after(self, error: Rejected) -> Self | None:
        """The next thing to try: without what the server named, or else without the likeliest cause."""
        words = error.complaint
        if isinstance(error, Filtered):
            return None
        if isinstance(error, OverContext):
            return self._with_less_room() if self._may_reserve_too_much(words) else None
        if self.temperature and "temperature" in words:
            return replace(self, temperature=False)
        if self.limit and self.limit in words:
            renamed = self.limit == "max_tokens" and "max_completion_tokens" in words
            return replace(self, limit="max_completion_tokens" if renamed else None)
        if self.format:
            return replace(self, format="json_object" if self.format == "json_schema" else None)
        return replace(self, temperature=False, limit=None) if self.temperature or self.limit else None

    def _may_reserve_too_much(self, complaint: str) -> bool:
        """vLLM counts the room for the reply against its context, and Groq against a minute's allowance."""
        counted = max(map(int, _NUMBER.findall(complaint)), default=0)
        return self.limit is not None and (counted >= self.reply_tokens or "too large" in complaint)

    def _with_less_room(self) -> Self:
        if self.reply_tokens <= _LEAST_REPLY_TOKENS:
            return replace(self, limit=None)
        return replace(self, reply_tokens=max(self.reply_tokens // 2, _LEAST_REPLY_TOKENS))


def names_its_cause(error: Rejected) -> bool:
    """If not, a plainer request that then succeeds may only have been luckier."""
    return isinstance(error, OverContext) or _NAMES_A_PARAMETER.search(error.complaint) is not None
