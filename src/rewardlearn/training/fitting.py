"""Set up Lightning's Trainer for one stage of training."""

import logging
import math
import signal
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from lightning.pytorch import Trainer
from lightning.pytorch.utilities.exceptions import SIGTERMException

from rewardlearn.core.objectives import Objective
from rewardlearn.runs.run import Run
from rewardlearn.training.callbacks import Recorder, StepCounter, StepProgress
from rewardlearn.training.datamodule import BufferDataModule
from rewardlearn.training.merl_module import MeRLModule
from rewardlearn.training.policy_module import PolicyModule


def fit(
    run: Run, objective: Objective, steps: int, lr: float, meta_lr: float, *, recorded: bool = True
) -> None:
    """Take ``run`` from its current step to ``steps``; with a ``meta_lr``, by MeRL.

    A fit that is not ``recorded`` is never validated or saved, and shows no progress.
    """
    settings, every = run.config.trainer, run.config.evaluation.every
    if run.progress.step >= steps:
        return
    if meta_lr:
        module: PolicyModule = MeRLModule(run, objective, steps, lr, meta_lr)
    else:
        module = PolicyModule(run, objective, steps, lr)
    with _quiet_lightning():
        trainer = Trainer(
            **settings.model_dump(),
            strategy="ddp" if settings.devices * settings.num_nodes > 1 else "auto",
            # An epoch is the stretch between two validations.
            max_epochs=math.ceil(steps / every) - run.progress.step // every,
            reload_dataloaders_every_n_epochs=1,
            num_sanity_val_steps=0,
            use_distributed_sampler=False,
            inference_mode=False,
            callbacks=[StepCounter(run), *[StepProgress(run, steps), Recorder(run)] * recorded],
            limit_val_batches=None if recorded else 0,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        try:
            trainer.fit(module.train(), datamodule=BufferDataModule(run, steps))
        except SIGTERMException as error:  # as it stands, it would exit 0
            raise SystemExit(128 + signal.SIGTERM) from error


@contextmanager
def _quiet_lightning() -> Iterator[None]:
    """Hide the Trainer's banner, and its advice on data workers, which have nothing to do here."""
    loggers = [logging.getLogger(f"lightning.{name}") for name in ("pytorch", "fabric")]
    levels = [logger.level for logger in loggers]
    try:
        for logger in loggers:
            logger.setLevel(logging.WARNING)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*does not have many workers")
            warnings.filterwarnings("ignore", ".*LeafSpec")
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
