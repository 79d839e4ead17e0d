"""The real testcontainers and Docker client, against a stand-in for the engine."""

import os

import pytest
from testcontainers.core.config import testcontainers_config

from infra.stack import Kafka, OpenSearch, StackError
from tests.support import containers
from tests.support.docker_server import DockerServer


@pytest.fixture
def engine(monkeypatch, tmp_path):
    # Nothing may lead to a real engine, if this machine has one.
    for name in [name for name in os.environ if name.startswith("DOCKER_")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(testcontainers_config, "tc_properties", {})
    monkeypatch.setattr(testcontainers_config, "ryuk_disabled", True)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with DockerServer() as server:
        monkeypatch.setenv("DOCKER_HOST", server.url)
        yield server


@pytest.mark.parametrize("kind", [Kafka, OpenSearch])
def test_a_container_is_created_as_in_the_compose_file_on_loopback_and_then_removed(engine, kind):
    url, container_id = containers.start(kind)

    port = url.removeprefix(f"{kind.scheme}://127.0.0.1:")
    image, environment, inner_port = containers.describe(kind, port)
    assert (engine.container["Image"], engine.container["Hostname"]) == (image, kind.name)
    assert dict(line.split("=", 1) for line in engine.container["Env"]) == environment
    assert engine.container["HostConfig"]["PortBindings"] == {
        f"{inner_port}/tcp": [{"HostIp": "127.0.0.1", "HostPort": port}]
    }

    containers.remove(container_id)
    assert engine.container is None
    containers.remove(container_id)


def test_an_engine_that_refuses_is_reported_with_the_image_and_its_reason(engine):
    engine.refusal = "no space left on device"
    with pytest.raises(StackError, match=r"could not run apache/kafka.*no space left"):
        containers.start(Kafka)
