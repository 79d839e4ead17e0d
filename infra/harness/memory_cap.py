"""A cap on a running process's memory."""

import threading
from contextlib import contextmanager, suppress

import psutil

POLL_SECONDS = 0.01


@contextmanager
def memory_capped(pid, growth):
    """Kills the process, as a container would, and fails, if it grows by more than `growth` bytes."""
    process, done, over = psutil.Process(pid), threading.Event(), []
    cap = process.memory_info().rss + growth

    def watch():
        with suppress(psutil.NoSuchProcess):
            while not done.wait(POLL_SECONDS):
                if (used := process.memory_info().rss) > cap:
                    over.append(used)
                    process.kill()

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
        assert not over, f"the process took {over[0] >> 20} MiB, with a cap of {cap >> 20}"
