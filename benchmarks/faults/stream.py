"""Sends the script to Kafka at a steady rate, and reads the output topics. All of it blocks.

The clients are librdkafka's, which share no code with the worker's.
"""

import json
import threading
import time
from collections.abc import Iterator

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Message, TopicPartition

from benchmarks.faults.ledger import Ledger
from benchmarks.faults.script import WORD, Correction, Json, Poison, Script, Write
from infra.harness.wire import Wire, headers_of

# Longer than any outage, so that no record's fate is left unknown.
PATIENCE_SECONDS = 300
# The broker's clock counts milliseconds, and only it orders two partitions.
TICK_SECONDS = 0.003
POLL_SECONDS = 0.1
READ_AT_ONCE = 1000
RECONNECTING = {"reconnect.backoff.max.ms": 1000}


class Tail:
    """One topic, from its beginning."""

    def __init__(self, wire: Wire, name: str) -> None:
        self._partitions = [
            TopicPartition(wire.topic(name), n, OFFSET_BEGINNING) for n in wire.partitions(name)
        ]
        self._consumer = Consumer(
            {**wire.config, **RECONNECTING, "group.id": wire.topic("trial"), "enable.auto.commit": False}
        )
        self._consumer.assign(self._partitions)

    def arrived(self, wait: float = 0) -> list[Message]:
        return [record for record in self._consumer.consume(READ_AT_ONCE, wait) if not record.error()]

    def rest(self) -> Iterator[Message]:
        """Up to the topic's present end."""
        ends = [self._consumer.get_watermark_offsets(each, PATIENCE_SECONDS)[1] for each in self._partitions]
        while any(
            max(place.offset, 0) < end
            for place, end in zip(self._consumer.position(self._partitions), ends, strict=True)
        ):
            yield from self.arrived(POLL_SECONDS)

    def close(self) -> None:
        self._consumer.close()


class Stream:
    def __init__(self, wire: Wire, script: Script, rate: float) -> None:
        self.ledger = Ledger()
        self.poison: set[tuple[int, int]] = set()
        self.ending = threading.Event()
        self._wire, self._script, self._rate = wire, script, rate
        self._tail = Tail(wire, "memories")
        self._feed: dict[str, Json] = {}
        self._ids: dict[str, str] = {}
        self._waiting: list[Correction] = []
        self._refused: list[KafkaError] = []
        self._ends: dict[int, int] = {}
        patience = PATIENCE_SECONDS * 1000
        # Idempotent, since a deletion that was appended twice would erase more than the ledger says.
        exact = {**RECONNECTING, "enable.idempotence": True, "message.timeout.ms": patience}
        self._producers = {
            "murmur2": wire.producer(**exact, partitioner="murmur2"),
            "crc32": wire.producer(**exact, partitioner="consistent"),
        }
        self._transactions = wire.producer(
            **exact, transactional_id=wire.topic("trial"), transaction_timeout_ms=patience
        )

    def run(self) -> None:
        """Until `ending` is set and the broker has acknowledged everything."""
        self._transactions.init_transactions(PATIENCE_SECONDS)
        started = time.monotonic()
        for step in self._script:
            due = started + self.ledger.counts["messages"] / self._rate
            if self.ending.wait(due - time.monotonic()):
                break
            match step:
                case Write():
                    self._write(step)
                case Poison():
                    self._produce(self._producers["crc32"], step.profile, step.value, poison=True)
                    self.ledger.counts["poison"] += 1
                case Correction():
                    self._waiting.append(step)
            self._correct()
        self._flush()

    def finish(self) -> None:
        """Sends the corrections whose memories were not there in time."""
        self.feed()
        self._correct()
        self._flush()

    def backlog(self) -> int:
        """About how many records the workers have yet to commit; 0 only if there are none."""
        return sum(
            max(0, end - max(0, self._wire.committed("ingest", "messages", n)))
            for n, end in self._ends.items()
        )

    def feed(self) -> dict[str, Json]:
        """The change feed's last value for each key that does not end in a tombstone."""
        for record in self._tail.rest():
            self._note(record)
        return self._feed

    def dead_letters(self) -> set[tuple[int, int]]:
        tail = Tail(self._wire, "dead-letters")
        try:
            origins = map(headers_of, tail.rest())
            return {(int(h["backscroll_partition"]), int(h["backscroll_offset"])) for h in origins}
        finally:
            tail.close()

    def close(self) -> None:
        self._tail.close()

    def _write(self, write: Write) -> None:
        value = json.dumps(write.value).encode()
        if write.route in ("committed", "aborted"):
            self._transact(write, value)
        elif write.erases:
            self._flush()
            self._produce(self._producers[write.route], write.profile, value)
            self._flush()
            self._waiting = [waiting for waiting in self._waiting if waiting.profile != write.profile]
        else:
            self._produce(self._producers[write.route], write.profile, value)
        self.ledger.write(write)

    def _transact(self, write: Write, value: bytes) -> None:
        producer = self._transactions
        producer.begin_transaction()
        self._produce(producer, write.profile, value)
        # Or an abort would drop the record before it reached the log.
        producer.flush()
        (producer.commit_transaction if write.route == "committed" else producer.abort_transaction)()

    def _correct(self) -> None:
        for record in self._tail.arrived():
            self._note(record)
        for correction in [waiting for waiting in self._waiting if waiting.word in self._ids]:
            value = json.dumps({"op": correction.op, "id": self._ids[correction.word]}).encode()
            self._produce(self._producers["murmur2"], correction.profile, value)
            self._waiting.remove(correction)
            self.ledger.correct(correction)

    def _note(self, record: Message) -> None:
        key = record.key().decode()
        if record.value() is None:
            self._feed.pop(key, None)
        else:
            memory = self._feed[key] = json.loads(record.value())
            self._ids |= dict.fromkeys(WORD.findall(memory["content"]), memory["id"])

    def _produce(self, producer, profile: str, value: bytes | None, *, poison: bool = False) -> None:
        def delivered(error: KafkaError | None, record: Message) -> None:
            if error:
                self._refused.append(error)
                return
            partition, offset = record.partition(), record.offset()
            self._ends[partition] = max(self._ends.get(partition, 0), offset + 1)
            if poison:
                self.poison.add((partition, offset))

        producer.produce(self._wire.topic("messages"), value, f"default/{profile}", on_delivery=delivered)
        producer.poll(0)

    def _flush(self) -> None:
        for producer in self._producers.values():
            producer.flush()
        if self._refused:
            raise RuntimeError(f"The trial is void: Kafka did not take a record ({self._refused[0]})")
        time.sleep(TICK_SECONDS)
