"""A run in progress: what the stages of a method work on and pass along."""

import math
import time
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

from torch import Tensor

from rewardlearn.core.buffers import Buffers
from rewardlearn.core.evaluation import criterion
from rewardlearn.core.exploration import Explorer
from rewardlearn.core.ranks import Ranks
from rewardlearn.core.seeding import derive_seed
from rewardlearn.core.task import SPLITS, Task
from rewardlearn.files.atomic import write_atomically
from rewardlearn.inference.model import Model
from rewardlearn.settings.catalog import Catalog
from rewardlearn.settings.config import Config
from rewardlearn.storage.buffer_file import BufferWriter
from rewardlearn.storage.checkpoint import Checkpoint, Progress
from rewardlearn.storage.folder import RunFolder
from rewardlearn.storage.tracking import Tracker


@dataclass
class Run:
    """The state of a run.

    Attributes:
        config: Its settings.
        catalog: Builds any further part that a stage needs.
        folder: Where it is saved.
        task: The source of contexts and verdicts.
        model: The policy and the reward.
        train: The buffers that the policy is trained on.
        val: The buffers that the reward is judged on: ``val``'s, or with ``meta_split`` those
            held out of ``train``.
        initial_policy: The policy's state before any stage.
        progress: How far it has come.
        started: The value of ``time.monotonic`` at which it began, less any breaks.
        ranks: The processes that share the work. Each has the whole of this state.
        tracker: Where it reports to.
    """

    config: Config
    catalog: Catalog
    folder: RunFolder
    task: Task[Any]
    model: Model
    train: Buffers
    val: Buffers
    initial_policy: dict[str, Tensor]
    progress: Progress
    started: float = field(default_factory=time.monotonic)
    ranks: Ranks = field(default_factory=Ranks)
    tracker: Tracker = field(default_factory=Tracker)
    _write_buffers: BufferWriter = field(default_factory=BufferWriter, init=False)

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        """A digest of each split's data."""
        return {split: self.task.fingerprint(split) for split in SPLITS}

    @property
    def explorer(self) -> Explorer:
        """Samples the policy on the task."""
        return Explorer(self.task, self.model.policy)

    @property
    def stage(self) -> str:
        """The label of the current stage."""
        return self.config.method.stages[self.progress.stage]

    @property
    def in_last_stage(self) -> bool:
        """Whether the current stage is the one that the best checkpoint is chosen from."""
        return self.progress.stage == len(self.config.method.stages) - 1

    @property
    def seconds(self) -> float:
        """The time spent so far."""
        return time.monotonic() - self.started

    def seed(self, *purpose: int | str) -> int:
        """Derive a seed from the run's, the current stage's label and a purpose."""
        return derive_seed(self.config.seed, self.stage, *purpose)

    def unsolved(self) -> list[dict[str, str]]:
        """List the contexts that have no success."""
        return [
            {"id": b.context.id, "split": split, "context": self.task.describe_context(b.context)}
            for split, buffers in [("train", self.train), ("val", self.val)]
            for b in buffers
            if not b
        ]

    def record(self, val: dict[str, float], train: dict[str, float]) -> None:
        """Add a row to the history and save, as the best checkpoint too if ``val`` is the best."""
        progress = self.progress
        sections: dict[str, Mapping[str, float]] = {
            "train": train,
            "skipped": progress.skipped,
            "val": val,
            "buffers": self.train.statistics(),
            "reward": self.model.reward_weights(),
        }
        row: dict[str, float | str] = {"stage": self.stage, "step": progress.step}
        row |= {f"{name}/{k}": v for name, section in sections.items() for k, v in section.items()}
        progress.history.append(row)
        progress.sums = {}
        # Of equals the later wins: a small validation set ties often while training still helps.
        name = criterion(self.task)
        is_best = self.in_last_stage and val[name] >= progress.best.get(name, -math.inf)
        if is_best:
            progress.best, progress.best_step = val, progress.step
        self.save(as_best=is_best)
        self.tracker.log_row(progress.history)

    def save(self, *, as_best: bool = False) -> None:
        """Write the checkpoint to continue from."""
        self.model.check_finite()
        if not self.ranks.is_first:
            return
        self.progress.seconds = self.seconds
        buffers = zlib.compress(self._write_buffers(chain(self.train, self.val)), level=1)
        initial = {} if self.in_last_stage else self.initial_policy
        content = Checkpoint(
            self.config, self.fingerprints, self.model.state(), buffers, self.progress, initial
        ).to_bytes()
        # A run that dies between these writes continues from the best checkpoint, as the later.
        if as_best:
            write_atomically(self.folder.best, content)
        if self.progress.history:
            self.folder.write_metrics(self.progress.history)
        write_atomically(self.folder.last, content)
