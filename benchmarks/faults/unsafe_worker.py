"""A worker that commits what it has fetched, handled or not: the trial has to catch it losing messages."""

import sys

from backscroll.agents.runtime import commit
from backscroll.agents.worker import run_worker
from backscroll.settings import Settings

commit.safe_offset = lambda progress: progress.fetched
sys.exit(run_worker(Settings.load(), {"ingest", "recall"}))
