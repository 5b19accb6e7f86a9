"""Stored runs may name these classes by this module, so it stays importable."""

from rewardlearn.stages.evolution import EvolutionStage

__all__ = ["EvolutionStage"]
