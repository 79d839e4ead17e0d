"""A librdkafka client, which shares none of Backscroll's code."""

import json
import time
import uuid
from contextlib import closing

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    NewTopic,
)

WAIT_SECONDS = 60
KEPT_SETTINGS = (
    "message.timestamp.type",
    "max.message.bytes",
    "retention.ms",
    "segment.ms",
    "cleanup.policy",
    "max.compaction.lag.ms",
)


class Wire:
    """Topics are named without their prefix."""

    def __init__(self, kafka_url, prefix):
        self.prefix = prefix
        self.config = {"bootstrap.servers": kafka_url.removeprefix("kafka://"), "log_level": 0}
        self.admin = AdminClient(self.config)
        self.default_producer = self.producer()

    def producer(self, **config):
        config = {name.replace("_", "."): value for name, value in config.items()}
        return Producer({**self.config, "message.max.bytes": 64 << 20, **config})

    def topic(self, name):
        return f"{self.prefix}.{name}"

    def create(self, name, partitions=1, **config):
        topic = NewTopic(self.topic(name), partitions, 1, config=config)
        self.admin.create_topics([topic])[topic.topic].result()

    def delete(self, name):
        self.admin.delete_topics([self.topic(name)], operation_timeout=WAIT_SECONDS)[
            self.topic(name)
        ].result()

    def recreate(self, name, replicas=1):
        """Deletes the topic, and creates it again with the same configuration."""
        topic, count = self.topic(name), len(self.partitions(name))
        config = {key: value for key, value in self.configuration(name).items() if key in KEPT_SETTINGS}
        self.delete(name)
        self.admin.create_topics([NewTopic(topic, count, replicas, config=config)])[topic].result()
        self.default_producer = self.producer()

    def grow(self, name, partitions):
        self.admin.create_partitions([NewPartitions(self.topic(name), partitions)])[self.topic(name)].result()
        self.default_producer = self.producer()

    def alter(self, name, setting, value):
        entry = ConfigEntry(setting, value, incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource("topic", self.topic(name), incremental_configs=[entry])
        self.admin.incremental_alter_configs([resource])[resource].result()

    def configuration(self, name):
        (described,) = self.admin.describe_configs([ConfigResource("topic", self.topic(name))]).values()
        return {key: entry.value for key, entry in described.result().items()}

    def send(self, name, key, *values, producer=None, **options):
        """Returns the last record, as the broker acknowledged it."""
        producer = self.default_producer if producer is None else producer
        reports = []
        for value in values:
            raw = json.dumps(value) if isinstance(value, dict | list) else value
            producer.produce(self.topic(name), raw, key, on_delivery=lambda *r: reports.append(r), **options)
        assert producer.flush(WAIT_SECONDS) == 0
        assert [error for error, _ in reports if error] == []
        return reports[-1][1]

    def partitions(self, name):
        return list(
            self.admin.list_topics(self.topic(name), WAIT_SECONDS).topics[self.topic(name)].partitions
        )

    def read(self, name, wanted, count=1):
        """Waits for so many records of which `wanted` is true, from the topic's beginning."""
        consumer = Consumer(
            {**self.config, "group.id": "never-joined", "enable.auto.commit": False, "fetch.wait.max.ms": 20}
        )
        consumer.assign(
            [TopicPartition(self.topic(name), n, OFFSET_BEGINNING) for n in self.partitions(name)]
        )
        found, deadline = [], time.monotonic() + WAIT_SECONDS
        try:
            while len(found) < count:
                assert time.monotonic() < deadline, f"only {len(found)} of {count} records on {name}"
                record = consumer.poll(0.05)
                if record is not None and not record.error() and wanted(record):
                    found.append(record)
        finally:
            consumer.close()
        return found

    def request(self, name, key, value, **options):
        """Sends with Spring's headers, and returns what waits for the reply's JSON."""
        correlation = uuid.uuid4().bytes
        headers = {"kafka_replyTopic": self.topic("replies"), "kafka_correlationId": correlation}
        self.send(name, key, value, headers=headers, **options)
        return lambda: json.loads(self.reply("replies", "kafka_correlationId", correlation).value())

    def ask(self, name, key, value, **options):
        return self.request(name, key, value, **options)()

    def reply(self, name, header, correlation):
        return self.read(name, lambda record: headers_of(record).get(header) == correlation)[0]

    def status(self, key):
        return self.ask("recall", key, {"op": "status"})["result"]

    def dead_letter(self, sent):
        origin = [str(part).encode() for part in (sent.topic(), sent.partition(), sent.offset())]
        names = ("backscroll_topic", "backscroll_partition", "backscroll_offset")
        return self.read("dead-letters", lambda record: [headers_of(record)[n] for n in names] == origin)[0]

    def skip_to_end(self, group, name):
        with closing(Consumer({**self.config, "group.id": self.topic(group)})) as consumer:
            _, end = consumer.get_watermark_offsets(TopicPartition(self.topic(name), 0), WAIT_SECONDS)
            consumer.commit(offsets=[TopicPartition(self.topic(name), 0, end)], asynchronous=False)

    def committed(self, group, name, partition):
        with closing(Consumer({**self.config, "group.id": self.topic(group)})) as consumer:
            wanted, deadline = [TopicPartition(self.topic(name), partition)], time.monotonic() + WAIT_SECONDS
            while True:
                try:
                    return consumer.committed(wanted, WAIT_SECONDS)[0].offset
                except KafkaException:
                    # A new broker has no coordinator until it has loaded its offsets topic.
                    if time.monotonic() > deadline:
                        raise


def headers_of(record):
    return dict(record.headers() or ())
