"""Checks what a model extracted against the transcript, first with the model and then in code."""
