"""Runs operations and background work over a store. It knows nothing of how requests reach it."""

from backscroll.engine.core import Engine, Write
from backscroll.engine.dispatch import Outcome

__all__ = ["Engine", "Outcome", "Write"]
