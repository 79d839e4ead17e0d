"""Fetches real servers and runs them on loopback, without Docker."""

from infra.stack.errors import StackError
from infra.stack.kafka import Kafka, Listener
from infra.stack.opensearch import OpenSearch
from infra.stack.pair import Stack
from infra.stack.server import free_port

__all__ = ["Kafka", "Listener", "OpenSearch", "Stack", "StackError", "free_port"]
