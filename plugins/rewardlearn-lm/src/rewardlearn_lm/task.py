"""Stored runs may name these classes by this module, so it stays importable."""

from rewardlearn.tasks.samples.task import SamplesTask

__all__ = ["SamplesTask"]
