"""Dates and periods named in text, resolved against the moment it was said."""

from backscroll.language.dates.finding import DatePhrase, annotate_dates, find_dates

__all__ = ["DatePhrase", "annotate_dates", "find_dates"]
