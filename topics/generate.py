"""Writes the wire contract from the code: `python -m topics.generate`."""

import json
import shutil
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from backscroll.kafka import dead_letters, records, replies
from backscroll.kafka.outbox import Announcement
from backscroll.kafka.topics import Topics, configurations
from backscroll.model.errors import BackscrollError
from backscroll.model.memory import Memory
from backscroll.model.message import Message
from backscroll.model.request import Request
from backscroll.model.requests import OPERATIONS, Recall
from backscroll.model.wire import Wire
from backscroll.settings import Settings

FOLDER = Path(__file__).parent
DIALECT = "https://json-schema.org/draft/2020-12/schema"
SETTINGS = Settings.model_construct()
TOPICS = Topics(SETTINGS.prefix)

Json = dict[str, Any]

PROFILE_KEY = "UTF-8 text naming the profile, such as `team`. Anything before the first `/` is its namespace."
REQUEST_HEADERS = {
    replies.TOPIC_HEADER: "The topic for the reply (Spring, NestJS).",
    replies.CORRELATION_HEADER: "Any bytes, echoed in the reply (Spring, NestJS).",
    replies.PARTITION_HEADER: "Four big-endian bytes (Spring) or decimal text (NestJS).",
    replies.FASTSTREAM_TOPIC_HEADER: "The topic for the reply (FastStream).",
    replies.FASTSTREAM_CORRELATION_HEADER: "Any bytes, echoed in the reply (FastStream).",
}
REPLY_HEADERS = {
    replies.CORRELATION_HEADER: "As in the request.",
    replies.FASTSTREAM_CORRELATION_HEADER: "As in the request.",
    replies.NEST_DISPOSED_HEADER: f"Present if the request had `{replies.TOPIC_HEADER}`.",
    replies.CONTENT_TYPE_HEADER: "`application/json`",
}
REPLY_NOTES = {
    "applied": "The request's filters, and `profiles`. A worker that leaves one out did not apply it.",
    "ignored": "The request's unknown fields.",
}
DEAD_LETTER_HEADERS = {
    dead_letters.CODE_HEADER: "The error's code.",
    dead_letters.REASON_HEADER: "What was wrong.",
    dead_letters.TOPIC_HEADER: "The topic that it came on.",
    dead_letters.PARTITION_HEADER: "Its partition there, in decimal.",
    dead_letters.OFFSET_HEADER: "Its offset there, in decimal.",
    dead_letters.CUT_HEADER: "Present if it was too large to keep whole.",
    records.STAMP_HEADER: "When it was accepted. A retry keeps this.",
}


def request_schema(kind: type[Request[Any]]) -> Json:
    schema = kind.model_json_schema()
    op = {"enum": names} if len(names := kind.op_names()) > 1 else {"const": kind.op}
    schema["properties"] = {"op": op, **schema.get("properties", {})}
    if kind is not Recall:
        schema["required"] = ["op", *schema.get("required", [])]
    return schema


def output_schema(kind: type[Wire]) -> Json:
    return kind.model_json_schema(mode="serialization")


def error_codes(kind: type[BackscrollError] = BackscrollError) -> set[str]:
    return {kind.code}.union(*map(error_codes, kind.__subclasses__()))


def reply_schema() -> Json:
    def object_of(**properties: Json) -> Json:
        return {"type": "object", "properties": properties, "required": list(properties)}

    result = {"type": "object", "description": "As in results/<op>.json."}
    error = object_of(code={"enum": sorted(error_codes())}, message={"type": "string"})
    success = object_of(ok={"const": True}, result=result)
    for name, text in REPLY_NOTES.items():
        success["properties"][name] = {"type": "array", "items": {"type": "string"}, "description": text}
    return {
        "title": "Reply",
        "oneOf": [success, object_of(ok={"const": False}, error=error)],
    }


def schemas() -> dict[str, Json]:
    return {
        "message": Message.model_json_schema(),
        "reply": reply_schema(),
        "memory": output_schema(Memory),
        "announcement": output_schema(Announcement),
        **{f"requests/{op}": request_schema(kind) for op, kind in OPERATIONS.items()},
        **{f"results/{op}": output_schema(kind.result_type()) for op, kind in OPERATIONS.items()},
    }


def header_schema(headers: dict[str, str]) -> Json:
    return {
        "type": "object",
        "properties": {name: {"type": "string", "description": text} for name, text in headers.items()},
    }


def message(summary: str | None, schema: str | None, key: str | None, headers: str | None = None) -> Json:
    parts = {
        "summary": summary,
        "payload": {"$ref": f"./schemas/{schema}.json"} if schema else {"format": "binary"},
        "headers": headers and {"$ref": f"#/components/schemas/{headers}Headers"},
        "bindings": key and {"kafka": {"key": {"type": "string", "description": key}}},
    }
    return {name: part for name, part in parts.items() if part}


def channel_messages() -> dict[str, dict[str, Json]]:
    def requests(topic: str) -> dict[str, Json]:
        return {
            op: message(kind.__doc__, f"requests/{op}", PROFILE_KEY, "request")
            for op, kind in OPERATIONS.items()
            if TOPICS.carrying(kind) == topic
        }

    def reply() -> dict[str, Json]:
        return {"reply": message("A result or an error.", "reply", None, "reply")}

    changed = "A memory after a change, or a tombstone once it is deleted."
    rejected = "A rejected record, with its own key, value and headers."
    return {
        TOPICS.messages: {
            "message": message(Message.__doc__, "message", PROFILE_KEY, "request"),
            **requests(TOPICS.messages),
        },
        TOPICS.recall: requests(TOPICS.recall),
        **{topic: reply() for topic in (TOPICS.replies, *TOPICS.input_replies)},
        TOPICS.memories: {"memory": message(changed, "memory", "`namespace/profile/id`")},
        TOPICS.dead_letters: {"deadLetter": message(rejected, None, None, "deadLetter")},
        TOPICS.chunks: {"announcement": message("Between workers only.", "announcement", PROFILE_KEY)},
    }


def asyncapi() -> Json:
    def name(topic: str) -> str:
        return topic.removeprefix(f"{SETTINGS.prefix}.").replace(".", "-")

    def operation(topic: str) -> Json:
        reply = {"channel": {"$ref": f"#/channels/{name(TOPICS.replies)}"}}
        return {
            "action": "receive" if topic in TOPICS.inputs else "send",
            "channel": {"$ref": f"#/channels/{name(topic)}"},
            **({"reply": reply} if topic in TOPICS.inputs else {}),
        }

    messages = channel_messages()
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "Backscroll worker",
            "version": version("backscroll"),
            "description": "Generated by topics/generate.py. The prefix `backscroll` is a setting.",
        },
        "defaultContentType": "application/json",
        "servers": {"local": {"host": "127.0.0.1:9092", "protocol": "kafka"}},
        "channels": {
            name(topic): {
                "address": topic,
                "messages": messages[topic],
                "x-topic-configuration": dict(config),
            }
            for topic, config in configurations(SETTINGS).items()
        },
        "operations": {name(topic): operation(topic) for topic in messages},
        "components": {
            "schemas": {
                "requestHeaders": header_schema(REQUEST_HEADERS),
                "replyHeaders": header_schema(REPLY_HEADERS),
                "deadLetterHeaders": header_schema(DEAD_LETTER_HEADERS),
            }
        },
    }


def files() -> dict[Path, str]:
    written = {
        FOLDER / "schemas" / f"{name}.json": json.dumps({"$schema": DIALECT, **schema}, indent=2) + "\n"
        for name, schema in schemas().items()
    }
    return {**written, FOLDER / "asyncapi.yaml": yaml.safe_dump(asyncapi(), sort_keys=False, width=110)}


if __name__ == "__main__":
    shutil.rmtree(FOLDER / "schemas", ignore_errors=True)
    for path, text in files().items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
