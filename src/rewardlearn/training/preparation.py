"""Make a run ready for its stages: afresh, or from its last checkpoint."""

import logging
import random
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from rewardlearn.core.buffers import Buffers
from rewardlearn.core.seeding import derive_seed
from rewardlearn.core.task import SPLITS, Context, Task
from rewardlearn.errors import InputError
from rewardlearn.files.jsonl import parse_jsonl
from rewardlearn.runs.buffer_file import buffer_reader, read_buffers
from rewardlearn.runs.catalog import Catalog
from rewardlearn.runs.checkpoint import Checkpoint, Progress
from rewardlearn.runs.config import Config
from rewardlearn.runs.folder import RunFolder
from rewardlearn.runs.model import Model, build_task, load_parameters, snapshot
from rewardlearn.runs.run import Run
from rewardlearn.runs.summary import describe_buffers
from rewardlearn.runs.trained import best_checkpoint
from rewardlearn.training.filling import fill

log = logging.getLogger(__name__)


def start_run(config: Config, catalog: Catalog, folder: RunFolder, started: float) -> Run:
    """Build the parts and fill the buffers. Nothing is written to the folder."""
    task = build_task(config, catalog)
    model = _initial_model(config, catalog, task)
    train, val = _empty_buffers(config, task, model)
    initial = snapshot(model.policy)
    run = Run(config, catalog, folder, task, model, train, val, initial, Progress(), started)
    from_file = config.buffers and config.exploration.start != "gold"
    if from_file:
        read_buffers(Path(str(config.buffers)), task, [train, val])
    elif config.buffers:
        log.info("Method %s trains on gold alone, so it does not read buffers", config.method.name)
    for split, buffers in [("train", train), ("meta_split" if config.meta_split else "val", val)]:
        if not from_file:
            fill(run, buffers)
        if not any(buffers):
            raise InputError(_no_success(config, split, len(buffers)))
        log.info(describe_buffers(split, buffers.statistics()))
    model.featurizer.fit((buffer.context, buffer.trajectories) for buffer in train)
    is_fixed_linear = config.weighting == "linear" and not config.meta.enabled
    if is_fixed_linear and not any(model.score(buffer.features()).any() for buffer in train):
        raise InputError(
            "under weighting=linear, a fixed reward of zero gives every success a weight of zero. "
            "Set reward.init=1."
        )
    return run


def resume_run(config: Config, catalog: Catalog, folder: RunFolder, started: float) -> Run:
    """Pick up where the folder's last checkpoint left off."""
    checkpoint = Checkpoint.read(folder.last)
    in_last_stage = checkpoint.progress.stage == len(checkpoint.config.method.stages) - 1
    folder.check_continues(checkpoint.config, config, in_last_stage=in_last_stage)
    task = build_task(config, catalog)
    for split, fingerprint in checkpoint.fingerprints.items():
        if task.fingerprint(split) != fingerprint:
            raise InputError(
                f"{folder.path} holds a run on another {split} split. Choose another run_dir; to "
                "go on from its weights, add init_from."
            )
    model = Model.build(config, catalog, checkpoint.model["vocabulary"])
    model.load_state(checkpoint.model, folder.last)
    train, val = _empty_buffers(config, task, model)
    try:
        lines = zlib.decompress(checkpoint.buffers).decode().split("\n")
    except zlib.error as error:
        raise InputError(f"{folder.last} is damaged: its buffers cannot be read") from error
    read = buffer_reader(task, [train, val], verify=False)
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
    checkpoint = Checkpoint.read(path)
    state, theirs = checkpoint.model, checkpoint.config.policy
    model = Model.build(config, catalog, state["vocabulary"])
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


def _empty_buffers(config: Config, task: Task[Any], model: Model) -> tuple[Buffers, Buffers]:
    splits = {split: task.contexts(split) for split in SPLITS}  # a fault in test must not wait
    seen: set[str] = set()
    for split, contexts in splits.items():
        if not contexts and split != "test":
            raise InputError(f"the {split} split is empty")
        for context in contexts:
            if not isinstance(context.id, str):
                raise InputError(f"a context's id must be a string, not {context.id!r}")
            if context.id in seen:
                raise InputError(f"two contexts have the id {context.id!r}; ids must be unique")
            if split != "test" and not task.has_answer(context):
                raise InputError(f"context {context.id} of the {split} split has no answer")
            seen.add(context.id)
    if not isinstance(task.gold(splits["train"][0]), tuple | None):
        raise InputError(f"{type(task).__name__}.gold must give a tuple, or None")
    for part in (model.policy, *model.featurizer.sets):
        _check_reads(part, splits["train"][0])
    train, val = ([c for c in splits[name] if task.is_informative(c)] for name in SPLITS[:2])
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
