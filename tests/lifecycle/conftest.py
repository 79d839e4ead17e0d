import pytest

from tests.lifecycle.stepping import rigged


@pytest.fixture
async def rig(backend):
    async with rigged(backend) as opened:
        yield opened


@pytest.fixture
async def sqlite_rig(sqlite_backend):
    async with rigged(sqlite_backend) as opened:
        yield opened
