"""The command, and the client's view of a server that is not there or not well."""

import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from typer.testing import CliRunner

import backscroll
from backscroll.cli import app
from backscroll.client.embedded import EmbeddedTransport
from backscroll.settings import Settings
from infra.harness.model_server import ModelServer
from tests.support.http_server import http_server
from tests.web.replies import refusal, result


def test_serve_says_where_it_is_logs_no_names_and_stops_cleanly():
    command = [Path(sys.executable).with_name("backscroll"), "serve", "--port", "0"]
    environment = os.environ | {"BACKSCROLL_SCOPED_TOKENS": "s3cret:default:read"}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline())[0]
            with httpx.Client(base_url=f"{url}/v1", trust_env=False, timeout=60) as api:
                refusal(api.post("/operations/status?profile=ana"), 401)
                api.headers["Authorization"] = "Bearer s3cret"
                assert result(api.post("/operations/status?profile=ana"))["messages"] == 0
        finally:
            process.send_signal(signal.SIGTERM)
        assert (process.stderr.read(), process.wait()) == ("", 0)


def refused(*arguments, **environment):
    outcome = CliRunner().invoke(app, ["serve", *arguments], env=environment)
    assert outcome.exit_code == 1
    return outcome.output


def test_serve_does_not_bind_beyond_loopback_without_a_token():
    assert "set BACKSCROLL_TOKEN" in refused("--host", "0.0.0.0")


def test_serve_names_a_port_that_is_taken():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert f"cannot listen on port {port}" in refused("--port", port)


def test_serve_refuses_the_url_that_was_meant_for_its_clients(url):
    assert "BACKSCROLL_URL" in refused(BACKSCROLL_URL=url)


async def test_a_server_that_is_down_is_unavailable():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(backscroll.Unavailable, match="backscroll serve"):
            await backscroll.connect(f"http://127.0.0.1:{unused.getsockname()[1]}").__aenter__()


async def test_some_other_server_is_unavailable():
    with ModelServer() as other, pytest.raises(backscroll.Unavailable, match="status 501"):
        await backscroll.connect(other.url).__aenter__()


@pytest.mark.parametrize("bad", ["http://", "http://127.0.0.1:port", "http://127.0.0.1:99999"])
def test_a_malformed_url_is_invalid_input(bad):
    with pytest.raises(backscroll.InvalidInput, match="BACKSCROLL_URL"):
        backscroll.connect(bad)


@pytest.mark.parametrize("suffix", ["/", "/v1", "/v1/"])
async def test_the_url_may_be_given_as_it_is_copied(url, name, suffix):
    async with backscroll.connect(url + suffix, name) as memory:
        assert (await memory.profile("unknown").recall("Anything?")).answer == ""


class Faulty(EmbeddedTransport):
    async def call(self, ref, request):
        raise ValueError(request.query)


async def test_a_fault_of_ours_is_a_500_that_quotes_nothing_in_the_reply_or_the_log(caplog):
    with http_server(Faulty(Settings.load())) as url:
        async with backscroll.connect(url) as memory:
            with pytest.raises(backscroll.BackscrollError, match="ValueError") as raised:
                await memory.profile("team").recall("a private question")
    assert "ValueError" in caplog.text
    assert "private" not in caplog.text + str(raised.value)
