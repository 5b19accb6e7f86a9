"""A small policy for any text task, which can copy words from its context."""
