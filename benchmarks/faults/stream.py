"""Sends the script to Kafka at a steady rate, and reads the output topics. All of it blocks.

The clients are librdkafka's, which share no code with the worker's.
"""

import json
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

from aiokafka.partitioner import murmur2
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Message, TopicPartition

from benchmarks.faults.ledger import Ledger
from benchmarks.faults.script import WORD, Correction, Json, Poison, Route, Script, Step, Write
from infra.harness.wire import Wire, headers_of

# Longer than any outage, so that no record's fate is left unknown.
PATIENCE_SECONDS = 300
# The broker's clock counts milliseconds, and only it orders two partitions.
TICK_SECONDS = 0.003
POLL_SECONDS = 0.1
READ_AT_ONCE = 1000
POISON_HEADER = "trial_poison"
RECONNECTING = {"reconnect.backoff.max.ms": 1000}
_NOTHING = b'{"op": "ingest", "messages": []}'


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
    def __init__(self, wire: Wire, script: Script, rate: float, note: Callable[[str], None]) -> None:
        """`note` gets a line for each record that the broker has acknowledged."""
        self.ledger = Ledger()
        self.script = script
        self.poison: set[str] = set()
        self.ending = threading.Event()
        self.sending = threading.Lock()
        """Whoever holds this has stopped the stream between two steps."""
        self._wire, self._rate, self._note_sent = wire, rate, note
        self._tail = Tail(wire, "memories")
        self._ids: dict[str, str] = {}
        self._waiting: list[Correction] = []
        self._refused: list[KafkaError] = []
        # Added partitions get CRC32's traffic alone, so that murmur2's stays in order.
        self._first_partitions = len(wire.partitions("messages"))
        self._producers = {}
        self.reconnect()

    def reconnect(self) -> None:
        """New producers, which know the topic as it is now."""
        self.flush()
        patience = PATIENCE_SECONDS * 1000
        # Idempotent, since a deletion that was appended twice would erase more than the ledger says.
        exact = {**RECONNECTING, "enable.idempotence": True, "message.timeout.ms": patience}
        self._producers = {
            "murmur2": self._wire.producer(**exact),
            "crc32": self._wire.producer(**exact, partitioner="consistent"),
        }
        self._transactions = self._wire.producer(
            **exact, transactional_id=self._wire.topic("trial"), transaction_timeout_ms=patience
        )
        self._transactions.init_transactions(PATIENCE_SECONDS)

    def run(self) -> None:
        """Until `ending` is set and the broker has acknowledged everything."""
        started = time.monotonic()
        for step in self.script:
            due = started + self.ledger.counts["messages"] / self._rate
            # A profile's deletion and the setting that follows it are never parted.
            if self.ending.wait(due - time.monotonic()) and not _is_setting(step):
                break
            with self.sending:
                self._take(step)
        self.flush()

    def finish(self) -> None:
        """Sends the corrections whose memories were not there in time."""
        self._learn_ids(self._tail.rest())
        self._correct()
        self.flush()

    def pad(self, partition: int, count: int) -> None:
        """Sends records that store nothing, and waits for the broker."""
        for _ in range(count):
            self._producers["murmur2"].produce(self._wire.topic("messages"), _NOTHING, "padding", partition)
        self.flush()

    def offsets(self) -> list[tuple[int, int]]:
        """For each partition, the workers' committed offset and its end."""
        topic = self._wire.topic("messages")
        partitions = [TopicPartition(topic, number) for number in sorted(self._wire.partitions("messages"))]
        with closing(Consumer({**self._wire.config, "group.id": self._wire.topic("ingest")})) as group:
            return [
                (max(0, place.offset), group.get_watermark_offsets(place, PATIENCE_SECONDS)[1])
                for place in group.committed(partitions, PATIENCE_SECONDS)
            ]

    def backlog(self) -> int:
        """About how many records the workers have yet to commit; 0 only if there are none."""
        return sum(abs(end - committed) for committed, end in self.offsets())

    def feed(self) -> dict[str, Json]:
        """The change feed's last value for each key on each partition, unless that is a tombstone."""
        with closing(Tail(self._wire, "memories")) as tail:
            last = {(record.partition(), record.key().decode()): record.value() for record in tail.rest()}
        return {key: json.loads(value) for (_, key), value in last.items() if value is not None}

    def dead_letters(self) -> set[str]:
        """A poison record is named by its number, and any other by its reason and value."""
        with closing(Tail(self._wire, "dead-letters")) as tail:
            letters = [(headers_of(record), record.value()) for record in tail.rest()]
        return {
            h[POISON_HEADER].decode() if POISON_HEADER in h else f"{h['backscroll_reason']}: {value}"
            for h, value in letters
        }

    def close(self) -> None:
        self._tail.close()

    def flush(self) -> None:
        for producer in self._producers.values():
            producer.flush()
        if self._refused:
            raise RuntimeError(f"The trial is void: Kafka did not take a record ({self._refused[0]})")
        time.sleep(TICK_SECONDS)

    def _take(self, step: Step) -> None:
        match step:
            case Write():
                self._write(step)
            case Poison():
                self.poison.add(number := str(len(self.poison)))
                self._produce("crc32", step.profile, step.value, {POISON_HEADER: number})
                self.ledger.counts["poison"] += 1
            case Correction():
                self._waiting.append(step)
        self._correct()

    def _write(self, write: Write) -> None:
        value = json.dumps(write.value).encode()
        if write.route in ("committed", "aborted"):
            self._transact(write, value)
        elif write.erases:
            self.flush()
            self._produce(write.route, write.profile, value)
            self.flush()
            self._waiting = [waiting for waiting in self._waiting if waiting.profile != write.profile]
        else:
            self._produce(write.route, write.profile, value)
        self.ledger.write(write)

    def _transact(self, write: Write, value: bytes) -> None:
        producer = self._transactions
        producer.begin_transaction()
        self._produce(write.route, write.profile, value)
        # Or an abort would drop the record before it reached the log.
        producer.flush()
        (producer.commit_transaction if write.route == "committed" else producer.abort_transaction)()

    def _correct(self) -> None:
        self._learn_ids(self._tail.arrived())
        for correction in [waiting for waiting in self._waiting if waiting.word in self._ids]:
            value = json.dumps({"op": correction.op, "id": self._ids[correction.word]}).encode()
            self._produce("murmur2", correction.profile, value)
            self._waiting.remove(correction)
            self.ledger.correct(correction)

    def _learn_ids(self, records: Iterable[Message]) -> None:
        for memory in (json.loads(record.value()) for record in records if record.value()):
            self._ids |= dict.fromkeys(WORD.findall(memory["content"]), memory["id"])

    def _produce(self, route: Route, profile: str, value: bytes | None, headers: Json | None = None) -> None:
        def delivered(error: KafkaError | None, record: Message) -> None:
            if error:
                self._refused.append(error)
            else:
                place = f"[{record.partition()}]@{record.offset()}"
                self._note_sent(f"Sent {place} at {record.timestamp()[1]}, {route}, {profile}: {value!r}")

        key, options = f"default/{profile}".encode(), {"on_delivery": delivered, "headers": headers or {}}
        if route in ("murmur2", "overtaking"):
            shift = route == "overtaking"
            options["partition"] = ((murmur2(key) & 0x7FFFFFFF) + shift) % self._first_partitions
        producer = self._producers.get("murmur2" if route == "overtaking" else route, self._transactions)
        producer.produce(self._wire.topic("messages"), value, key, **options)
        producer.poll(0)


def _is_setting(step: Step) -> bool:
    return isinstance(step, Write) and step.value.get("op") == "configure"
