"""What happens to memories afterwards: forgetting, erasure, consolidation, backup and recovery."""
