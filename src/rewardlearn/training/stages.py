"""Stored runs may name these classes by this module, so it stays importable."""

from rewardlearn.stages.stages import ContrastiveStage, RestartStage, TrainStage

__all__ = ["ContrastiveStage", "RestartStage", "TrainStage"]
