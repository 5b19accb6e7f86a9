"""Fill a new run's buffers, from a file or as its ``exploration`` settings say."""

import logging
from pathlib import Path

from rewardlearn.core.buffers import Buffers, describe_buffers
from rewardlearn.core.preparation.filling import Filler, nothing_to_learn
from rewardlearn.core.weighting import find_weighting
from rewardlearn.errors import InputError
from rewardlearn.runs.run import Run
from rewardlearn.settings.config import Config
from rewardlearn.storage.buffer_file import read_buffers

log = logging.getLogger(__name__)


def fill_run(run: Run) -> None:
    """Fill both sets of buffers, and fit the features to the training ones."""
    config, train, val = run.config, run.train, run.val
    start, samples = config.exploration.start, config.exploration.start_samples
    filler = Filler(run.explorer, run.ranks, start, samples, config.batch_size, config.seed)
    from_file = config.buffers and start != "gold"
    if from_file:
        read_buffers(Path(str(config.buffers)), run.task, [train, val])
    elif config.buffers:
        log.info("Method %s trains on gold alone, so it does not read buffers", config.method.name)
    for split, buffers in [("train", train), ("meta_split" if config.meta_split else "val", val)]:
        if not from_file:
            filler.fill(buffers)
        if not any(buffers):
            raise _no_success(config, split, buffers)
        log.info(describe_buffers(split, buffers.statistics()))
    filler.fit_features(train)
    if not find_weighting(config.weighting).is_linear:
        _start_from_the_tasks_weights(run)
    elif not config.meta.enabled:
        score = run.model.host_scorer()
        if not any(score(buffer.features()).any() for buffer in train):
            raise InputError(
                "under weighting=linear, a fixed reward of zero gives every success a weight of "
                "zero. Set reward.init=1."
            )


def _start_from_the_tasks_weights(run: Run) -> None:
    """Replace a reward of zero. Linear weighting cannot take this: scores may be negative."""
    reward, featurizer = run.model.reward, run.model.featurizer
    if reward and not reward.active_features():
        scales = dict(zip(featurizer.names, featurizer.scale.tolist(), strict=True))
        weights = run.task.initial_weights()
        reward.load_weights({n: weights[n] * scales[n] for n in weights.keys() & scales.keys()})


def _no_success(config: Config, split: str, buffers: Buffers) -> InputError:
    if config.exploration.start == "gold":
        method = config.method.name
        return InputError(f"method {method} needs gold trajectories; the {split} split has none")
    if config.buffers:
        return InputError(f"{config.buffers} has no success for any context of the {split} split")
    return nothing_to_learn(split, buffers, "exploration.start_samples")
