"""What happened in a period: its decisions, changes and open questions, each with its source."""
