import pytest

from backscroll.settings import Settings
from tests.support.http_server import http_server


@pytest.fixture(scope="module")
def http_url(tmp_path_factory):
    with http_server(settings=Settings.load(home=tmp_path_factory.mktemp("served"))) as url:
        yield url


@pytest.fixture(params=["embedded", pytest.param("kafka", marks=pytest.mark.servers), "http"])
def url(request, monkeypatch):
    if request.param == "kafka":
        monkeypatch.setenv("BACKSCROLL_PREFIX", request.getfixturevalue("worker").prefix)
    return None if request.param == "embedded" else request.getfixturevalue(f"{request.param}_url")
