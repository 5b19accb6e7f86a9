"""Stored runs may name these classes by this module, so it stays importable."""

from rewardlearn.stages.ablation import AblationStage

__all__ = ["AblationStage"]
