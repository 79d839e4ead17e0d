"""Extraction with a model: transcript, full pass and detail pass, verification, classification."""

from backscroll.ingest.extraction.pipeline import ModelExtractor

__all__ = ["ModelExtractor"]
