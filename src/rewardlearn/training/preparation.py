"""Build the parts of a new run."""

from typing import Any

from rewardlearn.core.task import Task
from rewardlearn.errors import InputError
from rewardlearn.runs.catalog import Catalog
from rewardlearn.runs.checkpoint import Checkpoint, Progress
from rewardlearn.runs.config import Config
from rewardlearn.runs.folder import RunFolder
from rewardlearn.runs.model import Model, build_task, load_parameters, snapshot
from rewardlearn.runs.run import Run
from rewardlearn.runs.splits import empty_buffers
from rewardlearn.runs.trained import best_checkpoint


def new_run(config: Config, catalog: Catalog, folder: RunFolder) -> Run:
    """Make a run whose buffers are still empty."""
    task = build_task(config, catalog)
    model = _initial_model(config, catalog, task)
    train, val = empty_buffers(config, task, model)
    return Run(config, catalog, folder, task, model, train, val, snapshot(model.policy), Progress())


def _initial_model(config: Config, catalog: Catalog, task: Task[Any]) -> Model:
    if not config.init_from:
        return Model.build(config, catalog, task.vocabulary(), task.feature_names())
    path = best_checkpoint(config.init_from)
    checkpoint = Checkpoint.read(path)
    state, theirs = checkpoint.model, checkpoint.config.policy
    model = Model.build(config, catalog, state["vocabulary"], task.feature_names())
    try:
        load_parameters(model.policy, state["policy"], path)
    except InputError as error:
        overrides = " ".join(f"policy.{key}={value}" for key, value in theirs.arguments.items())
        raise InputError(
            f"{path} has another architecture. To match it, add policy={theirs.name} {overrides}"
        ) from error
    if model.reward:
        model.reward.load_weights(state["reward_weights"])
    return model
