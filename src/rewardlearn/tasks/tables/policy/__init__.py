"""The default table policy: one decoder action for each whole expression."""
