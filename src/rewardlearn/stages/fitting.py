"""Set up Lightning's Trainer for one stage of training."""

import logging
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.pytorch import Trainer

from rewardlearn.core.objectives import Objective
from rewardlearn.launch import interruptions
from rewardlearn.runs.run import Run
from rewardlearn.stages.callbacks import Recorder, StepCounter, StepProgress, Stopper
from rewardlearn.training.datamodule import BufferDataModule
from rewardlearn.training.merl_module import MeRLModule
from rewardlearn.training.policy_module import PolicyModule


def fit(
    run: Run, objective: Objective, steps: int, lr: float, meta_lr: float, *, recorded: bool = True
) -> None:
    """Take ``run`` from its current step to ``steps``; with a ``meta_lr``, by MeRL.

    A fit that is not ``recorded`` is never validated or saved, and shows no progress.
    """
    every, device = run.config.evaluation.every, run.model.policy.device
    if run.progress.step >= steps:
        return
    if meta_lr:
        module: PolicyModule = MeRLModule(run, objective, steps, lr, meta_lr)
    else:
        module = PolicyModule(run, objective, steps, lr)
    callbacks = [StepCounter(run), Stopper(run, saves=recorded)]
    with _quiet_lightning(), interruptions.deferred():
        trainer = Trainer(
            **_hardware(run),
            # An epoch is the stretch between two validations.
            max_epochs=math.ceil(steps / every) - run.progress.step // every,
            reload_dataloaders_every_n_epochs=1,
            num_sanity_val_steps=0,
            use_distributed_sampler=False,
            inference_mode=False,
            callbacks=[*callbacks, *[StepProgress(run, steps), Recorder(run)] * recorded],
            limit_val_batches=None if recorded else 0,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        try:
            trainer.fit(module.train(), datamodule=BufferDataModule(run, steps))
        finally:
            run.model.to(device)  # Lightning leaves it on the host


def _hardware(run: Run) -> dict[str, Any]:
    """Describe the run's devices. Precision is left out: only the policy is to be autocast."""
    settings, device = run.config.trainer, run.model.policy.device
    if run.ranks.world_size == 1:
        hardware: dict[str, Any] = {"devices": 1 if device.type == "cpu" else [device.index]}
    else:
        hardware = {"devices": settings.devices, "num_nodes": settings.num_nodes, "strategy": "ddp"}
    environment = _Joined(*divmod(run.ranks.rank, settings.devices))
    return {"accelerator": device.type, "plugins": [environment], **hardware}


class _Joined(LightningEnvironment):
    """Tells Lightning that the ranks have started and met, so that it looks for no scheduler."""

    def __init__(self, node: int, device: int) -> None:
        super().__init__()
        self._node, self._device = node, device

    @property
    def creates_processes_externally(self) -> bool:
        return True

    def node_rank(self) -> int:
        return self._node

    def local_rank(self) -> int:
        return self._device

    def teardown(self) -> None:
        """Keep ``WORLD_SIZE``, for the next job of a sweep."""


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
            warnings.filterwarnings("ignore", "GPU available but not used")
            warnings.filterwarnings("ignore", ".*in eval mode at the start")  # the policy's choice
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
