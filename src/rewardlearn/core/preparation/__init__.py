"""Get a task ready for training: check its splits, and find its first successes."""
