"""How to reach the brokers, and what to say when they cannot be reached."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field
from typing import Any, Self

from aiokafka import AIOKafkaConsumer
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.errors import InvalidSessionTimeoutError, KafkaError
from aiokafka.protocol.metadata import MetadataRequest

from backscroll.model.errors import BackscrollError, InvalidInput, Unauthorized, Unavailable
from backscroll.settings import Settings
from backscroll.tasks import stop, stopping

DEFAULT_URL = "kafka://127.0.0.1:9092"
CONNECT_SECONDS = 5
REQUEST_SECONDS = 15
CLOSE_SECONDS = 1

# With no handler, aiokafka's every retry is printed beside the one line that we raise.
logging.getLogger("aiokafka").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Cluster:
    servers: str
    """`host:port`, separated by commas."""
    security: dict[str, Any] = field(repr=False)

    @classmethod
    async def reach(cls, settings: Settings) -> Self:
        """The cluster that the settings name, once one of its brokers has let us in."""
        cluster = cls(_servers(settings.url or DEFAULT_URL), _security(settings))
        try:
            hosts = collect_hosts(cluster.servers)
        except ValueError:
            raise InvalidInput("BACKSCROLL_URL must be like kafka://host:9092,other:9092") from None
        attempts = [asyncio.create_task(cluster._greet(host, port)) for host, port, _ in hosts]
        failures = []
        async with stopping(attempts):
            for attempt in asyncio.as_completed(attempts):
                if (failure := await attempt) is None:
                    return cluster
                failures.append(failure)
        raise failures[0]

    @property
    def options(self) -> dict[str, Any]:
        """The arguments that every aiokafka client takes."""
        return {
            "bootstrap_servers": self.servers,
            "client_id": "backscroll",
            "request_timeout_ms": REQUEST_SECONDS * 1000,
            **self.security,
        }

    @asynccontextmanager
    async def attempt(self, action: str, seconds: float = REQUEST_SECONDS) -> AsyncIterator[None]:
        """Bounds a step in time, since aiokafka retries most for ever, and raises its failure as ours."""
        try:
            async with asyncio.timeout(seconds):
                yield
        except (KafkaError, OSError) as error:
            raise self.explain(action, error) from error

    async def _greet(self, host: str, port: int) -> BackscrollError | None:
        # aiokafka's own bootstrap hides why it failed.
        try:
            async with self.attempt("connect", CONNECT_SECONDS):
                connection = await create_conn(host, port, **self.security)
                with closing(connection):
                    # A broker that wants a login hangs up only now.
                    await connection.send(MetadataRequest([]))
        except BackscrollError as error:
            return error
        return None

    def explain(self, action: str, error: Exception) -> BackscrollError:
        kind = type(error).__name__
        failed = f"Kafka at {self.servers}: cannot {action}"
        if "Authentication" in kind or "Sasl" in kind:
            return Unauthorized(
                f"{failed}: the login was refused. "
                "Check BACKSCROLL_KAFKA_USERNAME, _PASSWORD and _SASL_MECHANISM"
            )
        if "Authorization" in kind:
            return Unauthorized(f"{failed}: {kind}. Check this user's ACLs")
        if isinstance(error, InvalidSessionTimeoutError):
            return Unavailable(f"{failed}: the broker does not allow this BACKSCROLL_KAFKA_SESSION_TIMEOUT")
        if isinstance(error, ssl.SSLCertVerificationError):
            return Unavailable(f"{failed}: {error.verify_message}. Check BACKSCROLL_KAFKA_CA_FILE")
        cause = "no answer in time" if isinstance(error, TimeoutError) else kind
        return Unavailable(f"{failed} ({cause}). Is it running, and are its address, TLS and login as set?")


async def close_consumer(consumer: AIOKafkaConsumer) -> None:
    """`stop` waits for a broker that is down, and may raise the cancellation of its own tasks."""
    stopping = asyncio.create_task(consumer.stop())
    await asyncio.wait([stopping], timeout=CLOSE_SECONDS)
    await stop([stopping])
    if consumer._fetcher:
        await asyncio.gather(consumer._fetcher.close(), return_exceptions=True)
    await consumer._client.close()


def _servers(url: str) -> str:
    scheme, _, servers = url.strip().rstrip("/").partition("://")
    if "@" in servers:
        raise InvalidInput("BACKSCROLL_URL takes no login: set BACKSCROLL_KAFKA_USERNAME and _PASSWORD")
    if scheme.lower() != "kafka" or not servers:
        raise InvalidInput("BACKSCROLL_URL must name a broker, like kafka://host:9092")
    return servers.replace("kafka://", "")


def _security(settings: Settings) -> dict[str, Any]:
    tls = settings.kafka_tls or settings.kafka_ca_file or settings.kafka_cert_file
    options: dict[str, Any] = {"security_protocol": "SSL" if tls else "PLAINTEXT"}
    if tls:
        options["ssl_context"] = _tls_context(settings)
    if settings.kafka_username or settings.kafka_password:
        if not (settings.kafka_username and settings.kafka_password):
            raise InvalidInput("BACKSCROLL_KAFKA_USERNAME and BACKSCROLL_KAFKA_PASSWORD must be set together")
        options |= {
            "security_protocol": f"SASL_{options['security_protocol']}",
            "sasl_mechanism": settings.kafka_sasl_mechanism,
            "sasl_plain_username": settings.kafka_username,
            "sasl_plain_password": settings.kafka_password.get_secret_value(),
        }
    return options


def _tls_context(settings: Settings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file)
        if settings.kafka_cert_file:
            context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file)
    except OSError as error:
        raise InvalidInput(
            f"BACKSCROLL_KAFKA_CA_FILE, _CERT_FILE and _KEY_FILE must be PEM files: {error.strerror}"
        ) from None
    return context
