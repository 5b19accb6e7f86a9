"""A file of model samples as a task, with features of their text."""
