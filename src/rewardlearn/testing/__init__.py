"""Checks that a part behaves as the trainer expects. Call them from your plugin's tests.

Each check raises ``AssertionError`` with the cause. Its ``task`` is a `Task`, or the name of one
that needs no data; `load_task` builds one that does. Only the first few training contexts are
used. The built-in parts pass the same checks.
"""

from rewardlearn.testing.common import load_task
from rewardlearn.testing.parts import check_features, check_objective, check_reward, check_task
from rewardlearn.testing.policies import check_meta_gradient, check_policy

__all__ = [
    "check_features",
    "check_meta_gradient",
    "check_objective",
    "check_policy",
    "check_reward",
    "check_task",
    "load_task",
]
