import pytest

from infra.harness.model_server import ModelServer
from tests.lifecycle.stepping import rigged


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture
async def rig(backend):
    async with rigged(backend) as opened:
        yield opened


@pytest.fixture
async def sqlite_rig(sqlite_backend):
    async with rigged(sqlite_backend) as opened:
        yield opened


@pytest.fixture
async def embedded(sqlite_backend):
    """A client, for what no store does differently."""
    async with sqlite_backend.connect() as client:
        yield client
