"""How often recall finds the evidence for a question. Run `python -m benchmarks.retrieval --help`."""
