"""Fits and measures the confidence by which an answer with no model speaks or stays silent."""
