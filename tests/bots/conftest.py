import pytest

from tests.bots.homeserver import Homeserver
from tests.support.slack_server import SlackServer


@pytest.fixture
async def slack():
    async with SlackServer() as server:
        yield server


@pytest.fixture
async def matrix(synapse_url):
    async with Homeserver(synapse_url) as server:
        yield server
