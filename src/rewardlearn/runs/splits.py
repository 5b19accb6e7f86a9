"""Make the empty buffers that a run's config describes."""

from typing import Any

from rewardlearn.core.buffers import Buffers
from rewardlearn.core.preparation.splits import check_context_type, make_buffers
from rewardlearn.core.task import Task
from rewardlearn.inference.model import Model
from rewardlearn.settings.config import Config


def empty_buffers(config: Config, task: Task[Any], model: Model) -> tuple[Buffers, Buffers]:
    """Return the run's ``train`` and ``val`` buffers, after checking the task and the policy."""
    capacity = config.exploration.capacity
    buffers = make_buffers(task, model.featurizer, capacity, config.meta_split, config.seed)
    check_context_type(model.policy, task.contexts("train")[0])
    return buffers
