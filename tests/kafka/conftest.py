import uuid

import pytest

from backscroll.settings import Settings
from infra.harness.wire import Wire


@pytest.fixture(scope="session")
def wire(kafka_url, worker):
    return Wire(kafka_url, worker.prefix)


@pytest.fixture
def served(kafka_url, worker):
    """Settings that lead to the shared worker."""
    return Settings.load(url=kafka_url, prefix=worker.prefix)


@pytest.fixture
def unserved(kafka_url, prefix):
    """Settings with a prefix that no worker serves."""
    return Settings.load(url=kafka_url, prefix=prefix, kafka_partitions=2, kafka_session_timeout=6)


@pytest.fixture
def profile():
    return f"team-{uuid.uuid4().hex[:8]}"
