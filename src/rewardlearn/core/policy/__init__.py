"""The interface of a policy, and building blocks for writing one."""

from rewardlearn.core.policy.base import (
    Hypothesis,
    Policy,
    PolicyOutput,
    predicting,
    without_dropout,
)

__all__ = ["Hypothesis", "Policy", "PolicyOutput", "predicting", "without_dropout"]
