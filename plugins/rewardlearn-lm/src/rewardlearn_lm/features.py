"""Stored runs may name these classes by this module, so it stays importable."""

from rewardlearn.tasks.samples.features import GivenFeatures, TextFeatures

__all__ = ["GivenFeatures", "TextFeatures"]
