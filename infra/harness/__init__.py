"""What tests and benchmarks share: a scripted model, a proxy, a worker process, a plain Kafka client."""
