"""``make results``: the runs behind ``docs/results.md``, and its tables."""
