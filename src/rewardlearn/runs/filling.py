"""Fill the buffers before any training: from gold, by a task's search, or by sampling."""

import logging
from collections.abc import Sequence
from pathlib import Path

from rewardlearn.analysis.summary import describe_buffers
from rewardlearn.core.buffers import Buffers, Discovery
from rewardlearn.core.seeding import derive_seed
from rewardlearn.core.task import Trajectory
from rewardlearn.errors import InputError
from rewardlearn.progress import track
from rewardlearn.runs.run import Run
from rewardlearn.settings.config import Config
from rewardlearn.storage.buffer_file import read_buffers

CHECKED_CONTEXTS = 200
"""A search's results are verified for this many contexts: enough to show a faulty search."""

log = logging.getLogger(__name__)


def fill_run(run: Run) -> None:
    """Fill both sets of buffers, and fit the features to the training ones."""
    config, model, train, val = run.config, run.model, run.train, run.val
    from_file = config.buffers and config.exploration.start != "gold"
    if from_file:
        read_buffers(Path(str(config.buffers)), run.task, [train, val])
    elif config.buffers:
        log.info("Method %s trains on gold alone, so it does not read buffers", config.method.name)
    for split, buffers in [("train", train), ("meta_split" if config.meta_split else "val", val)]:
        if not from_file:
            fill(run, buffers)
        if not any(buffers):
            raise InputError(_no_success(config, split, len(buffers)))
        log.info(describe_buffers(split, buffers.statistics()))
    if not model.featurizer.is_loaded:
        model.featurizer.fit([(buffer.context, buffer.trajectories) for buffer in train])
    is_fixed_linear = config.weighting == "linear" and not config.meta.enabled
    score = model.host_scorer()
    if is_fixed_linear and not any(score(buffer.features()).any() for buffer in train):
        raise InputError(
            "under weighting=linear, a fixed reward of zero gives every success a weight of zero. "
            "Set reward.init=1."
        )


def fill(run: Run, buffers: Buffers) -> None:
    """Add the first successes to ``buffers``, as ``exploration.start`` says."""
    exploration, task = run.config.exploration, run.task
    if exploration.start == "gold":
        for buffer in buffers:
            gold = task.gold(buffer.context)
            if gold is not None and task.verify(buffer.context, gold):
                buffer.add(gold, "gold")
        return
    contexts, seed = [buffer.context for buffer in buffers], derive_seed(run.config.seed, "start")

    def search() -> tuple[Sequence[Sequence[Trajectory]] | None, str]:
        if exploration.start == "search" and (found := task.search(contexts)) is not None:
            return found, "search"
        return task.random_search(contexts, exploration.start_samples, seed), "random"

    # A search has its own workers and its own cache, so one rank does it for all.
    found, origin = run.ranks.from_first(search)
    if found is None:
        _sample(run, buffers, seed)
        return
    if len(found) != len(contexts):
        raise InputError(f"{type(task).__name__}'s search must give one list for each context")
    for i, (buffer, trajectories) in enumerate(zip(buffers, found, strict=True)):
        for trajectory in trajectories[: exploration.capacity]:
            is_tuple = isinstance(trajectory, tuple)
            if not is_tuple or (
                i < CHECKED_CONTEXTS and not task.verify(buffer.context, trajectory)
            ):
                raise InputError(
                    f"{type(task).__name__}'s search gave {trajectory!r:.100} for context "
                    f"{buffer.context.id}, which {'verify rejects' if is_tuple else 'is no tuple'}"
                )
            buffer.add(trajectory, origin)


def _sample(run: Run, buffers: Buffers, seed: int) -> None:
    own, size = run.ranks.shard(list(buffers)), run.config.batch_size
    starts, count = range(0, len(own), size), run.config.exploration.start_samples
    found: list[Discovery] = []
    for start in track(starts, "sample", len(starts)):
        found += run.explorer.discover(own[start : start + size], count, seed)
    buffers.admit(run.ranks.gather(found))


def _no_success(config: Config, split: str, count: int) -> str:
    if config.exploration.start == "gold":
        return f"method {config.method.name} needs gold trajectories; the {split} split has none"
    if config.buffers:
        return f"{config.buffers} has no success for any context of the {split} split"
    return (
        f"the {split} split has no success at all among its {count:,} usable contexts, so there is "
        "nothing to learn from. Check the answers and the verifier; if the task has no search, "
        "raise exploration.start_samples."
    )
