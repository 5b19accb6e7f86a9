"""The callbacks that tie a Trainer to a run: they count its steps, save it, and stop it."""

import logging
from typing import Any

from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import TQDMProgressBar
from tqdm import tqdm

from rewardlearn.launch import interruptions
from rewardlearn.progress import progress_bar
from rewardlearn.runs.run import Run
from rewardlearn.storage.checkpoint import Progress
from rewardlearn.training.policy_module import PolicyModule
from rewardlearn.training.skipping import SkippedUpdates

log = logging.getLogger(__name__)


class TrackProgress(Callback):
    """Starts the fit from a run's `Progress`, and keeps that up to date.

    This takes the place of ``ckpt_path``: a run's checkpoint spans several stages, and so has a
    format of its own.
    """

    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        assert isinstance(pl_module, PolicyModule)
        progress, loop = self._progress, trainer.fit_loop.epoch_loop
        for optimizer, state in zip(trainer.optimizers, progress.optimizers, strict=False):
            optimizer.load_state_dict(state)
        pl_module.skipped = SkippedUpdates(progress.skipped, progress.skipped_in_a_row)
        pl_module.resumed_sums = progress.sums
        # Lightning has no public way to start at a given step. These three counters decide
        # `global_step`, the moments of validation, and the step that loggers are told.
        loop.manual_optimization.optim_step_progress.total.completed = progress.step
        loop.batch_progress.increment_by(progress.step)
        loop._batches_that_stepped = progress.step

    def on_train_batch_end(self, trainer: Trainer, *args: Any, **kwargs: Any) -> None:
        self._progress.step = trainer.global_step
        if trainer.global_step == trainer.max_steps:
            trainer.should_stop = True  # this makes Lightning validate the last step too


class SaveAfterValidation(Callback):
    """Adds each validation to the run's history, and saves the run."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        assert isinstance(pl_module, PolicyModule)
        run = self._run
        run.progress.optimizers = [each.state_dict() for each in trainer.optimizers]
        run.record(pl_module.eval_metrics.means(), pl_module.train_metrics.means())
        run.ranks.wait()  # otherwise a rank that has had a signal could end the job in mid-write


class StopOnSignal(Callback):
    """Once any rank has had a signal, stops all of them before the same step.

    Args:
        run: The run that is being trained.
        saves: Whether to save the run before stopping.
    """

    def __init__(self, run: Run, saves: bool) -> None:
        self._run, self._saves = run, saves

    def on_train_start(self, *args: Any, **kwargs: Any) -> None:
        interruptions.listen()

    def on_train_batch_start(
        self, trainer: Trainer, pl_module: LightningModule, *args: Any, **kwargs: Any
    ) -> None:
        assert isinstance(pl_module, PolicyModule)
        run = self._run
        if not run.ranks.any(interruptions.is_requested()):
            return
        if self._saves:
            run.progress.optimizers = [each.state_dict() for each in trainer.optimizers]
            run.progress.sums = pl_module.train_metrics.sums()
            run.save()
            log.warning(
                "Stopped, and saved at step %d of stage %s. The same command with run_dir=%s "
                "continues.",
                run.progress.step,
                run.stage,
                run.folder.path,
            )
            run.ranks.wait()
        raise interruptions.Interrupted


class StageProgressBar(TQDMProgressBar):
    """Lightning's progress bar, as one bar for the whole stage on standard error.

    The stock bar is redrawn at every step and validation, which would flood a log file. This one
    leaves it to tqdm to choose when.
    """

    def __init__(self, stage: str) -> None:
        super().__init__()
        self._stage = stage

    def init_train_tqdm(self) -> Any:
        return progress_bar(self._stage, self.trainer.max_steps, initial=self.trainer.global_step)

    def init_validation_tqdm(self) -> Any:
        return tqdm(disable=True)

    def on_train_batch_end(self, *args: Any, **kwargs: Any) -> None:
        self.train_progress_bar.update()

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.train_progress_bar.set_postfix(trainer.progress_bar_metrics, refresh=False)

    def on_exception(self, *args: Any, **kwargs: Any) -> None:
        if self._train_progress_bar is not None:
            self._train_progress_bar.close()

    def _leave_the_bar_alone(self, *args: Any, **kwargs: Any) -> None:
        pass

    on_train_epoch_start = on_train_epoch_end = on_validation_batch_start = _leave_the_bar_alone
    on_validation_batch_end = _leave_the_bar_alone
