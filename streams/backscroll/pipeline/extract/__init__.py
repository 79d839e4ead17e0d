"""Finds what is worth remembering in a chunk, with a model or by rules."""
