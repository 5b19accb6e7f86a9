"""The batches of `BufferDataModule`, and the order in which they come."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import Generic, TypeVar

import numpy as np

from rewardlearn.core.buffers import Buffer, Buffers
from rewardlearn.core.seeding import derive_seed

T = TypeVar("T")


class OpaqueBatch(Generic[T]):
    """Hides its ``content`` from Lightning, which would search it for tensors to move or cast.

    A batch holds contexts and trajectories. The policy makes its own tensors from them.
    """

    def __init__(self, content: T) -> None:
        self.content = content


@dataclass(frozen=True)
class Step:
    """This rank's share of the training buffers for one update of the policy.

    Attributes:
        number: The number of updates before this one.
        batches: The buffers, in one list for each pass whose gradient is accumulated.
        to_explore: The buffers for which to look for new successes now.
        size: The number of contexts in the update, over all ranks.
    """

    number: int
    batches: Sequence[Sequence[Buffer]]
    to_explore: Sequence[Buffer]
    size: int


class BatchOrder:
    """Endless passes over some buffers, each pass in a new order.

    A batch depends only on its number and the seed, so a resumed fit gets the same batches.
    """

    def __init__(self, buffers: Buffers, size: int, seed: int) -> None:
        self.batches_per_pass = math.ceil(len(buffers) / size)
        self._buffers, self._seed = buffers, seed
        self._pass, self._batches = -1, [np.zeros(0, np.int64)]

    def __getitem__(self, number: int) -> list[Buffer]:
        current, position = divmod(number, self.batches_per_pass)
        if current != self._pass:
            rng = np.random.default_rng(derive_seed(self._seed, current))
            order = rng.permutation(len(self._buffers))
            self._pass, self._batches = current, np.array_split(order, self.batches_per_pass)
        return [self._buffers[i] for i in self._batches[position].tolist()]

    def upcoming(self, number: int, every: int) -> list[Buffer]:
        """Return the buffers of the next ``every`` batches, or none between two such stretches."""
        numbers = () if number % every else range(number, number + every)
        return list({buffer.context.id: buffer for n in numbers for buffer in self[n]}.values())


class EndlessLoader(Generic[T]):
    """Makes a batch for each number from ``first()`` on. It has no length, and so no epochs."""

    def __init__(self, make: Callable[[int], T], first: Callable[[], int] = int) -> None:
        self._make, self._first = make, first

    def __iter__(self) -> Iterator[OpaqueBatch[T]]:
        for number in count(self._first()):
            yield OpaqueBatch(self._make(number))


class SizedLoader(EndlessLoader[T]):
    """Stops after ``length`` batches, which Lightning takes as an epoch."""

    def __init__(
        self, length: int, make: Callable[[int], T], first: Callable[[], int] = int
    ) -> None:
        super().__init__(make, first)
        self._length = length

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[OpaqueBatch[T]]:
        return islice(super().__iter__(), self._length)

    # Lightning warns about resuming within an epoch unless a loader has these two methods. There
    # is no state to keep, because ``first()`` says where to go on.

    def state_dict(self) -> dict[str, int]:
        return {}

    def load_state_dict(self, state: dict[str, int]) -> None:
        pass
