"""The interface of a task: contexts, and a verdict on any trajectory."""

from rewardlearn.core.task.base import SPLITS, Context, ContextT, Task, Trajectory, check_split

__all__ = ["SPLITS", "Context", "ContextT", "Task", "Trajectory", "check_split"]
