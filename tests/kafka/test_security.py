"""TLS and SASL, and a restart, on a broker of this module's own."""

import asyncio
import subprocess

import pytest

from backscroll.client.kafka import KafkaTransport
from backscroll.kafka.connection import Cluster
from backscroll.model import requests
from backscroll.model.errors import InvalidInput, Unauthorized, Unavailable
from backscroll.model.ids import ProfileRef
from backscroll.settings import Settings
from infra.harness.waiting import eventually
from infra.harness.worker import Worker
from infra.stack import Kafka, Listener
from infra.stack.downloads import java_home
from tests.support.servers import required

pytestmark = pytest.mark.servers

PASSWORD = "open-sesame"


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    """The broker, and the settings that get into it."""
    folder = tmp_path_factory.mktemp("tls")
    store, authority = folder / "broker.p12", folder / "ca.pem"
    listener = Listener("SECURE", "SASL_SSL")
    properties = {
        "ssl.keystore.type": "PKCS12",
        "ssl.keystore.location": str(store),
        "ssl.keystore.password": "changeit",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.secure.plain.sasl.jaas.config": (
            f'org.apache.kafka.common.security.plain.PlainLoginModule required user_ada="{PASSWORD}";'
        ),
    }
    with required("Kafka"):
        keytool = [java_home() / "bin" / "keytool", "-keystore", store, "-storepass", "changeit"]
        for command in (
            ["-genkeypair", "-keyalg", "EC", "-dname", "CN=broker", "-ext", "san=ip:127.0.0.1"],
            ["-exportcert", "-rfc", "-file", authority],
        ):
            subprocess.run([*keytool, *command], check=True, capture_output=True)
        with Kafka.temporary(listeners=(listener,), properties=properties) as broker:
            yield (
                broker,
                {
                    "url": f"kafka://127.0.0.1:{listener.port}",
                    "kafka_ca_file": str(authority),
                    "kafka_username": "ada",
                    "kafka_password": PASSWORD,
                },
            )


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"kafka_password": "wrong"}, Unauthorized, "login was refused"),
        ({"kafka_sasl_mechanism": "SCRAM-SHA-512"}, Unauthorized, "SASL_MECHANISM"),
        ({"kafka_ca_file": None, "kafka_tls": True}, Unavailable, "certificate.*CA_FILE"),
        ({"kafka_ca_file": None}, Unavailable, "TLS"),
        ({"kafka_username": None, "kafka_password": None}, Unavailable, "login"),
        ({"kafka_ca_file": "missing.pem"}, InvalidInput, "PEM"),
        ({"kafka_password": None}, InvalidInput, "together"),
    ],
)
async def test_a_wrong_setting_is_named(secure, change, error, words):
    with pytest.raises(error, match=words):
        await Cluster.reach(Settings(**secure[1] | change))


async def test_a_worker_and_a_client_log_in_and_ride_out_a_killed_broker(secure, opensearch_url, prefix):
    broker, options = secure
    env = {f"BACKSCROLL_{name.upper()}": value for name, value in options.items()}
    transport = KafkaTransport(Settings(**options, prefix=prefix))

    async def accepted(text):
        request = requests.Ingest(messages=[{"content": text}])
        receipt = await transport.call(ProfileRef.parse("team"), request)
        return receipt.accepted + receipt.duplicates

    with Worker(options["url"], opensearch_url, prefix, env=env) as worker:
        await transport.open()
        try:
            assert await accepted("before") == 1
            broker.kill()
            await eventually(lambda: worker.get("/readyz").status_code == 503)
            assert worker.get("/healthz").is_success
            await asyncio.to_thread(broker.start)
            assert await accepted("after") == 1
            assert (await transport.call(ProfileRef.parse("team"), requests.GetStatus())).exists
            broker.kill()
            assert worker.stop() == 0
        finally:
            await transport.close()

    assert len(worker.log_lines) < 40
    assert PASSWORD not in worker.log
