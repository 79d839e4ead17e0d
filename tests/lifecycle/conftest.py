import pytest

from backscroll.memories import pages
from tests.lifecycle.stepping import rigged


@pytest.fixture
async def rig(backend):
    async with rigged(backend) as opened:
        yield opened


@pytest.fixture
async def sqlite_rig(sqlite_backend):
    async with rigged(sqlite_backend) as opened:
        yield opened


@pytest.fixture
def tiny_pages(monkeypatch):
    """Every chain of two statements or more is stored as a long one is."""
    monkeypatch.setattr(pages, "PAGE_STATEMENTS", 1)
