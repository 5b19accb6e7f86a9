"""A search for successes that needs only the actions and the verifier."""
