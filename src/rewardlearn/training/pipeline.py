"""Run a method's stages from start to results."""

import gc
import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

import torch

from rewardlearn.errors import InputError
from rewardlearn.files.atomic import write_atomically
from rewardlearn.runs.buffer_file import BufferWriter
from rewardlearn.runs.catalog import Catalog
from rewardlearn.runs.checkpoint import Checkpoint
from rewardlearn.runs.config import Config, TrainerConfig
from rewardlearn.runs.evaluation import evaluate
from rewardlearn.runs.folder import RunFolder, default_run_dir, is_first_rank
from rewardlearn.runs.inspection import inspect_run
from rewardlearn.runs.results import final_results
from rewardlearn.runs.run import Run
from rewardlearn.runs.settings import resolve
from rewardlearn.runs.stage import Stage
from rewardlearn.runs.summary import summarise
from rewardlearn.runs.tracking import Tracker
from rewardlearn.runs.trained import TrainedRun
from rewardlearn.runs.wandb_tracker import tracking_with_wandb
from rewardlearn.training.preparation import resume_run, start_run

log = logging.getLogger(__name__)


def train(**settings: Any) -> TrainedRun:
    """Train a policy, or continue the unfinished run in ``run_dir``.

    Args:
        **settings: The keys of the command line, with a mapping for each dotted group. A part
            (``task``, ``policy``, ``objective``, ``reward``, an item of ``features``) may be a
            name, a class, an instance, or a mapping of ``name`` and arguments.

    Returns:
        The best checkpoint, with the run's ``results`` and ``summary``.

    Example:
        >>> run = train(task={"name": "maze", "traps": 10}, method="merl", optimizer={"lr": 0.005})
        >>> accuracy = run.results["test"]["accuracy"]
    """
    with _opened(settings) as (run, stages):
        folder = run.folder
        if folder.results.exists() and run.progress.step >= run.config.steps:
            log.info("The run has finished already, so nothing is trained or logged")
            run.model.load_state(Checkpoint.read(folder.best).model, folder.best)
        else:
            with _tracking(run) as run.tracker:
                _run_stages(run, stages)
                _finish(run)
    run.model.policy.eval()
    return TrainedRun(run.config, folder, run.task, run.model)


def explore(**settings: Any) -> Path:
    """Fill the buffers as `train` would, and save them as ``buffers.jsonl`` in ``run_dir``.

    Stages that explore before the last one, such as the IML stage of ``mapox``, are run too.

    Returns:
        The file, which `train` takes as ``buffers``.
    """
    with _opened(settings) as (run, stages):
        last = max((i for i, stage in enumerate(stages[:-1]) if stage.explores), default=-1)
        if run.progress.stage <= last:
            _run_stages(run, stages[: last + 1])
        content = BufferWriter(run.task)(chain(run.train, run.val))
    path = run.folder.path / "buffers.jsonl"
    if is_first_rank():
        if path.is_file() and path.read_bytes() != content:
            raise InputError(f"{path} holds other buffers. Remove it, or choose another run_dir.")
        run.folder.write_unsolved(run.unsolved())
        write_atomically(path, content)
    return path


@contextmanager
def _opened(settings: Mapping[str, Any]) -> Iterator[tuple[Run, list[Stage]]]:
    """Start or continue the run that ``settings`` describe."""
    started, catalog = time.monotonic(), Catalog()
    config, stages = plan(settings, catalog)
    _check_devices(config.trainer)
    folder = RunFolder(Path(config.run_dir or default_run_dir(config)))
    resuming = folder.last.exists()
    if not resuming:
        folder.check_unused()
    with _long_lived_objects():
        run = (resume_run if resuming else start_run)(config, catalog, folder, started)
        for stage in stages:
            stage.check_run(run)
        gc.freeze()
        gc.enable()
        yield run, stages


def _tracking(run: Run) -> AbstractContextManager[Tracker]:
    if run.config.logger.name == "wandb" and is_first_rank():
        return tracking_with_wandb(run.config, run.folder)
    return nullcontext(Tracker())


def _finish(run: Run) -> None:
    """Go back to the best checkpoint, measure it on ``test``, and write the results."""
    folder, task, settings = run.folder, run.task, run.config.evaluation
    if run.progress.best_step is None:  # the last stage made no update
        val = evaluate([run.model.policy], task, task.contexts("val"), settings)
        run.record(val.metrics(), train={})
    if not is_first_rank():
        return
    run.model.load_state(Checkpoint.read(folder.best).model, folder.best)
    test = evaluate([run.model.policy], task, task.contexts("test"), settings)
    details, results = inspect_run(run, test), final_results(run, test)
    details.write(folder.details)
    folder.write_unsolved(run.unsolved())
    run.tracker.log_results(results, details.buffers)
    folder.write_results(results, summarise(run, results, details.buffers))


def _check_devices(trainer: TrainerConfig) -> None:
    if trainer.accelerator != "cpu" and torch.cuda.device_count() < trainer.devices:
        raise InputError(
            f"trainer.accelerator={trainer.accelerator} with trainer.devices={trainer.devices}, "
            f"but torch finds {torch.cuda.device_count()} CUDA devices"
        )


def plan(settings: Mapping[str, Any], catalog: Catalog) -> tuple[Config, list[Stage]]:
    """Resolve ``settings`` and build the stages, refusing all that can be refused without data."""
    config = resolve(settings, catalog)
    stages = [catalog.build("stage", config.stages[label]) for label in config.method.stages]
    for stage in stages:
        stage.check(config, catalog)
    return config, stages


def _run_stages(run: Run, stages: list[Stage]) -> None:
    if is_first_rank():
        run.folder.write_config(run.config)
        run.folder.results.unlink(missing_ok=True)
    progress = run.progress
    for stage in stages[progress.stage :]:
        stage(run)
        if not run.in_last_stage:
            progress.stage, progress.step, progress.optimizers = progress.stage + 1, 0, []
            run.save()


@contextmanager
def _long_lived_objects() -> Iterator[None]:
    """Keep the garbage collector from walking a data set's millions of objects again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.unfreeze()
        (gc.enable if was_enabled else gc.disable)()
