"""The wire contract and its plumbing, on aiokafka alone."""
