"""From messages to memories, one file to a step, and the way back when they are edited or deleted."""
