"""A Kafka cluster of several processes, each a broker and a controller."""

import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from infra.stack.kafka import Kafka, new_cluster_id
from infra.stack.server import HOST, Server, temporary_folder


@contextmanager
def temporary_brokers(count: int) -> Iterator[list[Kafka]]:
    """Started, on free ports. A write needs a majority of them. They lose their data on the way out."""
    folder, cluster_id = temporary_folder(), new_cluster_id()
    brokers = [Kafka(folder / str(number), cluster_id=cluster_id) for number in range(count)]
    majority = str(count // 2 + 1)
    for number, broker in enumerate(brokers):
        broker.properties = {
            "node.id": str(number),
            "controller.quorum.voters": ",".join(
                f"{n}@{HOST}:{each.controller.port}" for n, each in enumerate(brokers)
            ),
            "min.insync.replicas": majority,
            "offsets.topic.replication.factor": str(count),
            "transaction.state.log.replication.factor": str(count),
            "transaction.state.log.min.isr": majority,
            # A dead broker's partitions move after 4 s, and not after 9.
            "broker.session.timeout.ms": "4000",
            "broker.heartbeat.interval.ms": "500",
        }
    try:
        # Together, since none is ready until a majority is up.
        with ThreadPoolExecutor(count) as threads:
            list(threads.map(Server.start, brokers))
        yield brokers
    finally:
        for broker in brokers:
            broker.kill()
        shutil.rmtree(folder)


def url_of(brokers: list[Kafka]) -> str:
    return "kafka://" + ",".join(f"{HOST}:{broker.port}" for broker in brokers)
