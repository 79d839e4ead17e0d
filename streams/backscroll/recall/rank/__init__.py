"""Fuses the searches' hits into one ranking of candidates."""
