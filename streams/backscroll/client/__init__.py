"""The Python client, and its three ways to an engine: embedded, Kafka and HTTP."""
