"""What happens around the steps: counting them, showing progress, saving checkpoints."""

from typing import Any

from lightning.pytorch import Callback, LightningModule, Trainer
from tqdm import tqdm

from rewardlearn.progress import progress_bar
from rewardlearn.runs.run import Run
from rewardlearn.training.policy_module import PolicyModule, drain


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
        self._run.progress.optimizers = [each.state_dict() for each in trainer.optimizers]
        self._run.record(drain(pl_module.val_metrics), drain(pl_module.train_metrics))


class StepProgress(Callback):
    """One bar for the whole stage, with the latest validation accuracy."""

    def __init__(self, run: Run, steps: int) -> None:
        self._run, self._steps = run, steps
        self._bar: tqdm[Any] | None = None

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.is_global_zero:
            self._bar = progress_bar(self._run.stage, self._steps, initial=self._run.progress.step)

    def on_train_batch_end(self, *args: Any, **kwargs: Any) -> None:
        if self._bar is not None:
            self._bar.update()

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._bar is not None:
            accuracy = self._run.progress.history[-1]["val/accuracy"]
            self._bar.set_postfix_str(f"val accuracy {accuracy:.3f}", refresh=False)

    def on_train_end(self, *args: Any, **kwargs: Any) -> None:
        if self._bar is not None:
            self._bar.close()

    on_exception = on_train_end
