"""The state of a run in progress, and how it is started or restored."""
