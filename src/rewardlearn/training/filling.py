"""Fill the buffers before any training: from gold, by a task's search, or by sampling."""

from rewardlearn.core.buffers import Buffers
from rewardlearn.core.seeding import derive_seed
from rewardlearn.errors import InputError
from rewardlearn.progress import track
from rewardlearn.runs.run import Run

CHECKED_CONTEXTS = 200
"""A search's results are verified for this many contexts: enough to show a faulty search."""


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
    found, origin = task.search(contexts) if exploration.start == "search" else None, "search"
    if found is None:
        found, origin = task.random_search(contexts, exploration.start_samples, seed), "random"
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
    everything, size = list(buffers), run.config.batch_size
    starts, count = range(0, len(everything), size), run.config.exploration.start_samples
    for start in track(starts, "sample", len(starts)):
        buffers.admit(run.explorer.discover(everything[start : start + size], count, seed))
