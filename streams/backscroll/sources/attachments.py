"""Where an export keeps the files that people sent. Any of them could pass for chat history."""

import re
from pathlib import PurePosixPath

from backscroll.sources.formats import Format

_CONVERSATIONS = re.compile(r"conversations(-\d+)?\.json")


def attachment_folders(path: PurePosixPath, kind: Format, container: str) -> list[PurePosixPath]:
    """The folders that belong to the export at `path`, which is inside the folder or zip `container`."""
    around = path.parent.name or PurePosixPath(container).name
    match kind:
        case Format.CHATGPT | Format.CLAUDE if _CONVERSATIONS.fullmatch(path.name):
            return [path.parent]
        case Format.WHATSAPP if path.name == "_chat.txt":
            return [path.parent]
        case Format.WHATSAPP if "WhatsApp" in path.name and around.startswith(path.stem):
            return [path.parent]
        case Format.WHATSAPP if "WhatsApp" in path.name and around.lower().endswith(".zip"):
            return [path.parent]
        case Format.TELEGRAM:
            return [path.parent / "files", path.parent / "chats"]
        case Format.DISCORD:
            return [path.with_name(f"{path.name}_Files")]
        case Format.CLAUDE_CODE:
            return [path.parent / path.stem / "tool-results"]
    return []
