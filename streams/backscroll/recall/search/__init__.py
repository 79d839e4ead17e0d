"""Analyses a question and turns it into searches."""
