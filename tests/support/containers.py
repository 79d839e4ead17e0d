"""Kafka and OpenSearch through testcontainers, set up as docker-compose.yml sets them up."""

import subprocess
from contextlib import closing, suppress
from pathlib import Path

import docker
import yaml
from testcontainers.core.container import DockerContainer
from testcontainers.core.wait_strategies import LogMessageWaitStrategy
from testcontainers.core.waiting_utils import WaitStrategy

from infra.stack import Kafka, OpenSearch, StackError, free_port
from infra.stack.server import HOST, START_SECONDS, answers

COMPOSE_FILE = Path(__file__).parents[2] / "docker-compose.yml"


class Answering(WaitStrategy):
    """Inside a container, `HttpWaitStrategy` asks the gateway, which a loopback port does not answer on."""

    def __init__(self, url):
        super().__init__()
        self._url = url

    def wait_until_ready(self, container):
        if not self._poll(lambda: answers(self._url)):
            raise TimeoutError(f"{self._url} does not answer")


def engine_answers():
    # Docker's Python client leaks its socket when no engine is there.
    try:
        return subprocess.run(["docker", "info"], capture_output=True, timeout=20).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def describe(kind, port):
    """The image, environment and inner port of a service that is published on `port`."""
    service = yaml.safe_load(COMPOSE_FILE.read_text())["services"][kind.name]
    environment = {
        name: str(value).replace("${KAFKA_PORT:-9092}", str(port))
        for name, value in service["environment"].items()
    }
    return service["image"], environment, int(service["ports"][0].rpartition(":")[2])


def start(kind):
    """Starts a container on a free loopback port, and returns its URL and its id."""
    port = free_port()
    url = f"{kind.scheme}://{HOST}:{port}"
    image, environment, inner_port = describe(kind, port)
    ready = {
        Kafka: LogMessageWaitStrategy("Kafka Server started"),
        OpenSearch: Answering(f"{url}/_cluster/health?wait_for_status=yellow"),
    }[kind]
    try:
        # With no compose network, the broker's own name has to be given to it.
        container = DockerContainer(image, env=environment, hostname=kind.name)
        # `with_bind_ports` takes no host, and would publish the port on every interface.
        container.ports[f"{inner_port}/tcp"] = (HOST, port)
        with closing(container.get_docker_client().client):
            container.waiting_for(ready.with_startup_timeout(START_SECONDS)).start()
    except (docker.errors.DockerException, OSError, RuntimeError) as error:
        raise StackError(f"could not run {image}: {error}") from error
    return url, container.get_wrapped_container().id


def remove(container_id):
    with closing(docker.from_env()) as client, suppress(docker.errors.NotFound):
        client.containers.get(container_id).remove(force=True, v=True)
