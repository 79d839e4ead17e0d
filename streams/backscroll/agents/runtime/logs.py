"""A worker's log: one JSON object a line, with no users' text, no secrets and no floods."""

import logging
import sys
import traceback
from datetime import UTC, datetime

import orjson

from backscroll.model.errors import Unauthorized, Unavailable

REPEAT_SECONDS = 30
REMEMBERED_LINES = 1000
SHOWN_FRAMES = 12
# Below warnings, aiokafka logs records too. Other libraries' warnings quote requests and replies.
_TRUSTED = ("backscroll", "aiokafka")


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _message(record).encode(errors="replace").decode(),
        }
        if repeats := getattr(record, "repeats", 0):
            line["repeats"] = repeats
        if record.exc_info and (error := record.exc_info[1]):
            while isinstance(error, BaseExceptionGroup):
                error = error.exceptions[0]
            frames = traceback.extract_tb(error.__traceback__, -SHOWN_FRAMES)
            line["error"] = _told(error)
            line["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return orjson.dumps(line).decode()


class Quieter(logging.Filter):
    """Lets a warning through once in a while, with a count of those like it that were left out."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: dict[tuple[str, str], tuple[float, int]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        kind = record.name, _template(record)
        shown_at, repeats = self._seen.get(kind, (0.0, 0))
        if record.created - shown_at < REPEAT_SECONDS:
            self._seen[kind] = shown_at, repeats + 1
            return False
        if len(self._seen) >= REMEMBERED_LINES:
            self._seen.clear()
        self._seen[kind] = record.created, 0
        record.repeats = repeats
        return True


def log_to_stderr() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonLines())
    handler.addFilter(Quieter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("backscroll").setLevel(logging.INFO)
    # Each of these warns of every failed attempt, which the stage that made it reports better.
    for name in ("opensearch", "aiokafka"):
        logging.getLogger(name).setLevel(logging.ERROR)


def _template(record: logging.LogRecord) -> str:
    # asyncio goes on, after its first line, to show a task with its arguments.
    return record.msg.partition("\n")[0] if isinstance(record.msg, str) else type(record.msg).__name__


def _message(record: logging.LogRecord) -> str:
    if not record.name.startswith(_TRUSTED) or not isinstance(record.args, tuple) or not record.args:
        return _template(record)
    return str(record.msg) % tuple(
        _told(arg) if isinstance(arg, BaseException) else arg for arg in record.args
    )


def _told(error: BaseException) -> str:
    """These two speak of servers and settings. Any other error's message may quote its input."""
    return str(error) if isinstance(error, Unavailable | Unauthorized) else type(error).__name__
