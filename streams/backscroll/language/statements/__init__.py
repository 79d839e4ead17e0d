"""What is worth remembering in a message, judged without a model, and the keys it is filed under."""

from backscroll.language.statements.keys import topic_key, untagged_topic
from backscroll.language.statements.questions import question_topics
from backscroll.language.statements.reading import Reading, read_note, read_statements
from backscroll.language.statements.screening import is_takeover

__all__ = [
    "Reading",
    "is_takeover",
    "question_topics",
    "read_note",
    "read_statements",
    "topic_key",
    "untagged_topic",
]
