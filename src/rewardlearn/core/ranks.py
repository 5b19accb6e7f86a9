"""The few collective operations that training on several ranks needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

from torch import Tensor, distributed

T = TypeVar("T")


@dataclass(frozen=True)
class Ranks:
    """This process's place among the ranks. With one rank, nothing is communicated."""

    rank: int = 0
    world_size: int = 1

    def shard(self, items: Sequence[T]) -> Sequence[T]:
        """Take this rank's part of ``items``, which may be empty. Nothing is padded."""
        return items[self.rank :: self.world_size]

    def sum(self, tensor: Tensor) -> Tensor:
        """Add up a tensor over the ranks."""
        if self.world_size > 1:
            tensor = tensor.detach().clone()
            distributed.all_reduce(tensor)
        return tensor

    def gather(self, items: list[T]) -> list[T]:
        """Join every rank's list, in the order of the ranks."""
        if self.world_size == 1:
            return items
        parts: list[list[T]] = [[] for _ in range(self.world_size)]
        distributed.all_gather_object(parts, items)
        return list(chain.from_iterable(parts))
