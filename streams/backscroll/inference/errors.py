"""How a model fails: it is down, misconfigured, or cannot use one input.

No message holds a user's text or a key.
"""

from backscroll.model.errors import BackscrollError, Unavailable


class ModelDown(Unavailable):
    """An outage. The work stays pending, and the same request may succeed later."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        """Seconds that the server asked us to wait."""


class ModelMisconfigured(Unavailable):
    """A wrong key, model name or URL. Nothing will succeed until a setting changes."""


class BadReply(BackscrollError):
    """The model gave nothing usable for this input, so the input cannot succeed as it is."""


class TooLong(BadReply):
    """The prompt or the reply does not fit the model. A smaller input may."""


class RateLimited(ModelDown):
    """The server is up, and we are asking too much of it."""


class LongRetryAfter(ModelDown):
    """The server asked for a longer pause than a call waits out."""


class Stalled(ModelDown):
    """A time-out or a crash, for which the server or the one request may be to blame."""


class TimedOut(Stalled):
    """No reply came in time."""


class Rejected(BadReply):
    """The server will not take the request as it is written."""

    def __init__(self, message: str, complaint: str) -> None:
        super().__init__(message)
        self.complaint = complaint
        """The server's words, in lower case. Not to be shown or logged."""


class OverContext(Rejected, TooLong):
    """The request does not fit the model's context."""


class Filtered(Rejected):
    """A content filter refused this text, in whatever form it is sent."""


class BadGeneration(BadReply):
    """The server took the request, and threw away a reply that was off its schema."""


class OutOfCredit(ModelMisconfigured):
    """The account cannot pay for any request."""
