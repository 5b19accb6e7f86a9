"""What happens around the steps: counting them, showing progress, saving, stopping."""

import logging
from typing import Any

from lightning.pytorch import Callback, LightningModule, Trainer
from tqdm import tqdm

from rewardlearn.core.evaluation import criterion
from rewardlearn.launch import interruptions
from rewardlearn.progress import progress_bar
from rewardlearn.runs.run import Run
from rewardlearn.training.policy_module import PolicyModule

log = logging.getLogger(__name__)


class StepCounter(Callback):
    """Counts policy updates. Lightning's ``global_step`` would count the reward's too."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def on_train_batch_end(self, *args: Any, **kwargs: Any) -> None:
        self._run.progress.step += 1


class Recorder(Callback):
    """Saves the run after each validation, since ``ModelCheckpoint``'s writes are not atomic."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        assert isinstance(pl_module, PolicyModule)
        run = self._run
        run.progress.optimizers = [each.state_dict() for each in trainer.optimizers]
        run.record(pl_module.val_metrics.drain(run.ranks), pl_module.train_metrics.drain(run.ranks))
        run.ranks.wait()  # or a rank that has had a signal could end the job in mid-write


class Stopper(Callback):
    """Stops all ranks before the same step once any has had a signal, and ``saves`` them there."""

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
            run.progress.sums = pl_module.train_metrics.sums(run.ranks)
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


class StepProgress(Callback):
    """One bar for the whole stage, with the latest validation figure."""

    def __init__(self, run: Run, steps: int) -> None:
        self._run, self._steps = run, steps
        self._bar: tqdm[Any] | None = None

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._bar = progress_bar(self._run.stage, self._steps, initial=self._run.progress.step)

    def on_train_batch_end(self, *args: Any, **kwargs: Any) -> None:
        assert self._bar is not None
        self._bar.update()

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        assert self._bar is not None
        name, row = criterion(self._run.task), self._run.progress.history[-1]
        self._bar.set_postfix_str(f"val {name} {row[f'val/{name}']:.3f}", refresh=False)

    def on_train_end(self, *args: Any, **kwargs: Any) -> None:
        if self._bar is not None:
            self._bar.close()

    on_exception = on_train_end
