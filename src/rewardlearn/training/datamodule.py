"""Feeds each rank its part of every step's buffers, and of the validation contexts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from lightning.pytorch import LightningDataModule
from torch.utils.data import DataLoader

from rewardlearn.core.buffers import Buffer, Buffers
from rewardlearn.core.seeding import derive_seed
from rewardlearn.runs.run import Run

T = TypeVar("T")


class Sealed(Generic[T]):
    """Keeps Lightning from walking a batch for tensors to move or cast: the policy makes those."""

    def __init__(self, content: T) -> None:
        self.content = content


@dataclass(frozen=True)
class Step:
    """This rank's work for one update.

    Attributes:
        number: The update's position in its stage, from zero.
        train: This rank's training buffers, in one list for each batch that is accumulated.
        val: This rank's validation buffers, for a meta step.
        explored_train: This rank's training buffers to sample for now.
        explored_val: The same for a meta step's validation buffers.
        size: The number of training contexts on all ranks.
    """

    number: int
    train: Sequence[Sequence[Buffer]]
    val: Sequence[Buffer]
    explored_train: Sequence[Buffer]
    explored_val: Sequence[Buffer]
    size: int


class Batches:
    """Endless passes over some buffers, each in a new order. Batch ``n`` depends on ``n`` alone."""

    def __init__(self, buffers: Buffers, size: int, seed: int) -> None:
        self._buffers, self._seed = buffers, seed
        self._count = math.ceil(len(buffers) / size)
        self._pass, self._batches = -1, [np.zeros(0, np.int64)]

    def __getitem__(self, number: int) -> list[Buffer]:
        current, position = divmod(number, self._count)
        if current != self._pass:
            order = np.random.default_rng(derive_seed(self._seed, current))
            self._batches = np.array_split(order.permutation(len(self._buffers)), self._count)
            self._pass = current
        return [self._buffers[i] for i in self._batches[position].tolist()]

    def window(self, number: int, every: int) -> list[Buffer]:
        """At every ``every``-th batch, list the buffers from there up to the next such batch."""
        numbers = () if number % every else range(number, number + every)
        return list({buffer.context.id: buffer for n in numbers for buffer in self[n]}.values())


class BufferDataModule(LightningDataModule):
    """Gives the steps from the run's current one up to the next validation."""

    def __init__(self, run: Run, steps: int) -> None:
        super().__init__()
        self._run, self._steps, self._ranks = run, steps, run.ranks
        self._accumulated = run.config.trainer.accumulate_grad_batches
        size = run.config.batch_size * self._accumulated
        self._train = Batches(run.train, size, run.seed("train order"))
        self._val = Batches(run.val, run.config.meta.batch_size, run.seed("val order"))

    def train_dataloader(self) -> DataLoader[Any]:
        start, every = self._run.progress.step, self._run.config.evaluation.every
        numbers: Any = range(start, min((start // every + 1) * every, self._steps))
        return DataLoader(numbers, batch_size=None, collate_fn=self._step)

    def val_dataloader(self) -> DataLoader[Any]:
        contexts = self._ranks.shard(self._run.task.contexts("val"))
        size = self._run.config.evaluation.batch_size
        # A rank with no contexts still needs one batch, or it would skip the metrics' reduction.
        starts = range(0, max(len(contexts), 1), size)
        batches: Any = [Sealed(contexts[start : start + size]) for start in starts]
        return DataLoader(batches, batch_size=None)

    def _step(self, number: Any) -> Sealed[Step]:
        config, shard = self._run.config, self._ranks.shard
        meta_number, train = number // config.meta.every, self._train[number]
        step = Step(
            number,
            [shard(train)[i :: self._accumulated] for i in range(self._accumulated)],
            shard(self._val[meta_number]),
            shard(self._train.window(number, config.exploration.every)),
            shard(self._val.window(meta_number, config.exploration.every)),
            size=len(train),
        )
        return Sealed(step)
