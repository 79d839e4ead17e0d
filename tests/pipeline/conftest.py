import pytest


@pytest.fixture
async def memory(backend, model, instant_retries):
    """So `team` is a profile with the scripted model, on each store."""
    async with backend.connect(**model.settings) as client:
        yield client


@pytest.fixture
async def local(sqlite_backend, model):
    """The same on SQLite alone, for what does not depend on the store."""
    async with sqlite_backend.connect(**model.settings) as client:
        yield client.profile("team")
