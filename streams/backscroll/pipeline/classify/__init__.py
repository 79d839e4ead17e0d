"""Gives each verified finding a type, a topic, and the chain of versions that it belongs to."""
