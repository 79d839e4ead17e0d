import yaml

from infra.stack import Kafka, opensearch
from infra.stack.kafka import JARS
from tests.support.containers import COMPOSE_FILE, describe

SERVICES = yaml.safe_load(COMPOSE_FILE.read_text())["services"]


def test_ports_are_published_on_loopback_only():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert ports
    assert all(port.startswith("127.0.0.1:") for port in ports)


def test_the_images_are_the_versions_that_the_launcher_runs():
    kafka_version = SERVICES["kafka"]["image"].removeprefix("apache/kafka:")
    assert f"org.apache.kafka:kafka_2.13:{kafka_version} " in JARS.read_text()
    assert SERVICES["opensearch"]["image"] == f"opensearchproject/opensearch:{opensearch.VERSION}"


def test_a_test_container_advertises_the_port_it_is_published_on():
    _, environment, inner_port = describe(Kafka, 23456)
    assert "HOST://127.0.0.1:23456," in environment["KAFKA_ADVERTISED_LISTENERS"]
    assert f"HOST://:{inner_port}," in environment["KAFKA_LISTENERS"]
