"""Contract checks, for a plugin's author to call from pytest. The built-ins pass the same ones.

Each raises ``AssertionError`` with the cause. Where one takes a ``task``, that is a `Task` or the
name of one that needs no data; the first few of its training contexts are used.
"""

from rewardlearn.testing.parts import check_features, check_objective, check_reward, check_task
from rewardlearn.testing.policies import check_meta_gradient, check_policy

__all__ = [
    "check_features",
    "check_meta_gradient",
    "check_objective",
    "check_policy",
    "check_reward",
    "check_task",
]
