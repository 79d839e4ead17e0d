"""The English heuristics that stand in for a model when none is named."""
