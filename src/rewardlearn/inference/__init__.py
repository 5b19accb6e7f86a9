"""Open a trained run, and predict or score with it."""
