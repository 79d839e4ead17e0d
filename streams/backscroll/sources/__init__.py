"""Readers for chat history as people have it: one file for each format, over `reading`."""
