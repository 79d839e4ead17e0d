"""The answer: quoted from the evidence, or written by a model."""
