"""What the topology runs on: the consumer, the safe commit, partition ownership, logs and health."""
