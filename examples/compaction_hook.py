"""A Claude Code hook that ingests the transcript just before the context is compacted.

In .claude/settings.json, where `my-project` is the profile:

    {"hooks": {"PreCompact": [{"hooks": [
        {"type": "command", "command": "python3 /path/to/compaction_hook.py my-project"}
    ]}]}}

The whole transcript is sent each time, and what is stored already adds nothing.
"""

import json
import subprocess
import sys
from pathlib import Path


def main(profile):
    transcript = Path(json.load(sys.stdin)["transcript_path"]).expanduser()
    # Messages are stored first, so a hook that times out while they are extracted loses nothing.
    command = ["backscroll", "ingest", "--", profile, transcript]
    # Never 2, which from a hook would block the compaction.
    return 1 if subprocess.run(command, stdout=sys.stderr).returncode else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
