import yaml

from backscroll.settings import Settings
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


def test_the_worker_is_passed_every_setting_but_the_embedded_stores_folder():
    settings = {f"BACKSCROLL_{name.upper()}" for name in Settings.model_fields}
    assert settings - SERVICES["worker"]["environment"].keys() == {"BACKSCROLL_HOME"}


def test_the_workers_metrics_are_published_where_prometheus_looks():
    prometheus = yaml.safe_load((COMPOSE_FILE.parent / "infra/prometheus/prometheus.yml").read_text())
    (target,) = prometheus["scrape_configs"][0]["static_configs"][0]["targets"]
    host, port = target.split(":")
    worker = SERVICES["worker"]
    assert worker["ports"] == [
        f"{host}:${{METRICS_PORT:-{port}}}:{worker['environment']['BACKSCROLL_METRICS_PORT']}"
    ]
