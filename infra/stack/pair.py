"""Kafka and OpenSearch together."""

import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import platformdirs

from infra.stack.downloads import APP_NAME, is_root
from infra.stack.kafka import Kafka
from infra.stack.opensearch import OpenSearch
from infra.stack.server import Server, temporary_folder


@dataclass(frozen=True)
class Stack:
    kafka: Kafka
    opensearch: OpenSearch

    @classmethod
    def at(
        cls, folder: Path, kafka_port: int = 0, opensearch_port: int = 0, *, quick_start: bool = True
    ) -> Self:
        return cls(
            Kafka(folder / Kafka.name, kafka_port, quick_start),
            OpenSearch(folder / OpenSearch.name, opensearch_port, quick_start),
        )

    @classmethod
    def shared(cls, kafka_port: int = 0, opensearch_port: int = 0) -> Self:
        """The stack of `make up`, running or not."""
        default = Path("/var/lib", APP_NAME) if is_root() else platformdirs.user_state_path(APP_NAME)
        folder = Path(os.environ.get("STACK_DATA") or default).absolute()
        return cls.at(folder, kafka_port, opensearch_port, quick_start=False)

    @classmethod
    @contextmanager
    def temporary(cls, *, quick_start: bool = True) -> Iterator[Self]:
        """A started stack on free ports, which is killed and loses its data on the way out."""
        folder = temporary_folder()
        stack = cls.at(folder, quick_start=quick_start)
        try:
            stack.start()
            yield stack
        finally:
            for server in stack.servers:
                server.kill()
            shutil.rmtree(folder)

    @property
    def servers(self) -> tuple[Server, Server]:
        return self.kafka, self.opensearch

    @property
    def settings(self) -> dict[str, str]:
        """The environment that points Backscroll at this stack."""
        return {"BACKSCROLL_URL": self.kafka.url, "BACKSCROLL_OPENSEARCH_URL": self.opensearch.url}

    def start(self) -> None:
        with ThreadPoolExecutor() as threads:
            list(threads.map(Server.start, self.servers))

    def stop(self) -> None:
        with ThreadPoolExecutor() as threads:
            list(threads.map(Server.stop, self.servers))
