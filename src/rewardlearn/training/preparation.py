"""Make a run ready for its stages: afresh, or from its last checkpoint."""

import logging
import random
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from rewardlearn.core.buffers import Buffers
from rewardlearn.core.seeding import derive_seed
from rewardlearn.core.task import Context, Task
from rewardlearn.errors import InputError
from rewardlearn.files.jsonl import DataFile, parse_jsonl, read_jsonl
from rewardlearn.progress import track
from rewardlearn.runs.buffer_file import buffer_reader
from rewardlearn.runs.catalog import Catalog
from rewardlearn.runs.checkpoint import Checkpoint, Progress
from rewardlearn.runs.config import Config
from rewardlearn.runs.folder import RunFolder
from rewardlearn.runs.model import Model, build_task, load_parameters, snapshot
from rewardlearn.runs.run import Run
from rewardlearn.runs.summary import describe_buffers
from rewardlearn.runs.trained import best_checkpoint

log = logging.getLogger(__name__)


def start_run(config: Config, catalog: Catalog, folder: RunFolder, started: float) -> Run:
    """Build the parts and fill the buffers. Nothing is written to the folder."""
    task = build_task(config, catalog)
    model = _initial_model(config, catalog, task)
    train, val = _empty_buffers(config, task, model)
    initial = snapshot(model.policy)
    run = Run(config, catalog, folder, task, model, train, val, initial, Progress(), started)
    if config.buffers:
        read_jsonl(DataFile(Path(config.buffers)), buffer_reader(task, [train, val], verify=True))
    for split, buffers in [("train", train), ("meta_split" if config.meta_split else "val", val)]:
        if not config.buffers:
            _fill(run, buffers)
        if not any(buffers):
            raise InputError(_no_success(config, split, len(buffers)))
        log.info(describe_buffers(split, buffers.statistics()))
    model.featurizer.fit((buffer.context, buffer.trajectories) for buffer in train)
    return run


def resume_run(config: Config, catalog: Catalog, folder: RunFolder, started: float) -> Run:
    """Pick up where the folder's last checkpoint left off."""
    checkpoint = Checkpoint.read(folder.last)
    folder.check_continues(checkpoint.config, config)
    task = build_task(config, catalog)
    model = Model.build(config, catalog, checkpoint.model["vocabulary"])
    model.load_state(checkpoint.model, folder.last)
    train, val = _empty_buffers(config, task, model)
    try:
        lines = zlib.decompress(checkpoint.buffers).decode().split("\n")
    except zlib.error as error:
        raise InputError(f"{folder.last} is damaged: its buffers cannot be read") from error
    read = buffer_reader(task, [train, val], verify=config.data_path != checkpoint.config.data_path)
    list(parse_jsonl(lines, f"the buffers in {folder.last}", read))
    progress, initial = checkpoint.progress, checkpoint.initial_policy
    started -= progress.seconds
    run = Run(config, catalog, folder, task, model, train, val, initial, progress, started)
    log.info("Continuing %s from step %d of stage %s", folder.path, progress.step, run.stage)
    return run


def _initial_model(config: Config, catalog: Catalog, task: Task[Any]) -> Model:
    if not config.init_from:
        return Model.build(config, catalog, task.vocabulary())
    path = best_checkpoint(config.init_from)
    state = Checkpoint.read(path).model
    model = Model.build(config, catalog, state["vocabulary"])
    load_parameters(model.policy, state["policy"], path)
    if model.reward:
        model.reward.load_weights(state["reward_weights"])
    return model


def _empty_buffers(config: Config, task: Task[Any], model: Model) -> tuple[Buffers, Buffers]:
    splits = {split: task.contexts(split) for split in ("train", "val")}
    seen: set[str] = set()
    for split, contexts in splits.items():
        if not contexts:
            raise InputError(f"the {split} split is empty")
        for context in contexts:
            if context.id in seen:
                raise InputError(f"two contexts have the id {context.id!r}; ids must be unique")
            if not task.has_answer(context):
                raise InputError(f"context {context.id} of the {split} split has no answer")
            seen.add(context.id)
    for part in (model.policy, *model.featurizer.sets):
        _check_reads(part, splits["train"][0])
    task.contexts("test")  # a fault in its file must not wait until training is over
    train, val = ([c for c in contexts if task.is_informative(c)] for contexts in splits.values())
    if left_out := len(splits["train"]) - len(train):
        log.info("Leaving out %s training contexts that teach nothing", f"{left_out:,}")
    if config.meta_split:
        train, val = _hold_out(train, config.meta_split, config.seed)
    capacity = config.exploration.capacity
    return Buffers(train, capacity, model.featurizer), Buffers(val, capacity, model.featurizer)


def _check_reads(part: object, context: Context) -> None:
    """Refuse a part that is declared for other contexts, as in ``FeatureSet[Question]``."""
    for base in getattr(part, "__orig_bases__", ()):
        for wanted in get_args(base):
            if (
                isinstance(wanted, type)
                and issubclass(wanted, Context)
                and not isinstance(context, wanted)
            ):
                raise InputError(
                    f"{type(part).__name__} is for another task: it reads a context of type "
                    f"{wanted.__name__}, and this task's are of type {type(context).__name__}"
                )


def _hold_out(
    contexts: Sequence[Context], share: float, seed: int
) -> tuple[list[Context], list[Context]]:
    count = round(share * len(contexts))
    if not 0 < count < len(contexts):
        raise InputError(f"meta_split={share} of {len(contexts)} contexts leaves one side empty")
    held = set(random.Random(derive_seed(seed, "meta_split")).sample(range(len(contexts)), count))
    kept = [context for i, context in enumerate(contexts) if i not in held]
    return kept, [contexts[i] for i in sorted(held)]


def _fill(run: Run, buffers: Buffers) -> None:
    exploration, task = run.config.exploration, run.task
    if exploration.start == "gold":
        for buffer in buffers:
            gold = task.gold(buffer.context)
            if gold is not None and task.verify(buffer.context, gold):
                buffer.add(gold, "gold")
        return
    contexts = [buffer.context for buffer in buffers]
    found = task.search(contexts) if exploration.start == "search" else None
    if found is not None:
        for buffer, trajectories in zip(buffers, found, strict=True):
            for trajectory in trajectories[: exploration.capacity]:
                buffer.add(trajectory, "search")
        return
    everything, size = list(buffers), run.config.batch_size
    starts, seed = range(0, len(everything), size), derive_seed(run.config.seed, "start")
    for start in track(starts, "sample", len(starts)):
        some = everything[start : start + size]
        buffers.admit(run.explorer.discover(some, exploration.start_samples, seed))


def _no_success(config: Config, split: str, count: int) -> str:
    if config.buffers:
        return f"{config.buffers} has no success for any context of the {split} split"
    if config.exploration.start == "gold":
        return f"method {config.method.name} needs gold trajectories; the {split} split has none"
    return (
        f"the {split} split has no success at all among its {count:,} usable contexts, so there is "
        "nothing to learn from. Check the answers and the verifier; if the task has no search, "
        "raise exploration.start_samples."
    )
