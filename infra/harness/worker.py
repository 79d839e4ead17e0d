"""A real `backscroll worker` process.

    with Worker(kafka_url, opensearch_url, prefix, env={"BACKSCROLL_LLM_MODEL": "m"}) as worker:
        async with backscroll.connect(...)    # or a subprocess with `worker.env`

Every call blocks: use `asyncio.to_thread` where the test's own loop serves something the worker needs.
"""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

from infra.harness.cleanup import remove_indices, remove_topics

ROOT = Path(__file__).parents[2]
BACKSCROLL = (str(Path(sys.executable).with_name("backscroll")), "worker")
START_SECONDS = 120
STOP_SECONDS = 20
POLL_SECONDS = 0.05
QUICK = {
    "BACKSCROLL_KAFKA_PARTITIONS": "3",
    # The least that a broker allows by default. A killed worker's partitions wait this long.
    "BACKSCROLL_KAFKA_SESSION_TIMEOUT": "6",
    "BACKSCROLL_METRICS_PORT": "0",
}


class Worker:
    def __init__(self, kafka_url, opensearch_url, prefix, *, env=None, role=None, command=BACKSCROLL):
        """`command` may be an entry script that patches something and then runs the worker."""
        self.prefix = prefix
        self.env = {
            "BACKSCROLL_URL": kafka_url,
            "BACKSCROLL_OPENSEARCH_URL": opensearch_url,
            "BACKSCROLL_PREFIX": prefix,
            **QUICK,
            **(env or {}),
        }
        self.command = [*command, *(["--role", role] if role else [])]
        self.process = None
        self._folder = None
        self._last_log = ""

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.stop()

    def start(self, *, wait=True):
        """Also starts it again after `stop` or `kill`, with a fresh log."""
        # It runs in an empty folder, away from any .env file.
        self._folder = tempfile.TemporaryDirectory(prefix="backscroll-worker-")
        with Path(self._folder.name, "log").open("wb") as log:
            self.process = subprocess.Popen(
                self.command,
                env={**os.environ, "PYTHONPATH": str(ROOT), **self.env},
                cwd=self._folder.name,
                stdout=log,
                stderr=log,
            )
        if wait:
            self.wait_until_ready()
        return self

    def wait_until_ready(self):
        deadline = time.monotonic() + START_SECONDS
        while not (self.url and self.get("/readyz").is_success):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise AssertionError(f"The worker did not become ready:\n{self.log}")
            time.sleep(POLL_SECONDS)

    def stop(self):
        """Sends SIGTERM, and returns the exit code."""
        self.process.terminate()
        return self.wait(STOP_SECONDS)

    @contextmanager
    def paused(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def kill(self):
        self.process.kill()
        return self.wait()

    def wait(self, timeout=START_SECONDS):
        """The exit code, once it has ended."""
        try:
            return self.process.wait(timeout)
        finally:
            self.process.kill()
            self.process.wait()
            if self._folder:
                self._last_log = self.log
                self._folder.cleanup()
                self._folder = None

    @property
    def log(self):
        return Path(self._folder.name, "log").read_text() if self._folder else self._last_log

    @property
    def log_lines(self):
        return [json.loads(line) for line in self.log.splitlines()]

    @property
    def url(self):
        """Of its metrics and health endpoints, or None before they are up."""
        found = re.search(r"Metrics and health are at (http://[\d.:]+)", self.log)
        return found and found[1]

    def get(self, path):
        return httpx.get(self.url + path, timeout=STOP_SECONDS, trust_env=False)

    def metric(self, name, **labels):
        """The sum of the samples that have this name and these labels."""
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


@contextmanager
def shared_worker(kafka_url, opensearch_url, **options):
    """For a module's or session's fixture: a worker on a prefix of its own, which is removed afterwards."""
    prefix = f"t{uuid.uuid4().hex[:12]}"
    try:
        with Worker(kafka_url, opensearch_url, prefix, **options) as worker:
            yield worker
    finally:
        remove_topics(kafka_url, prefix)
        remove_indices(opensearch_url, prefix)
