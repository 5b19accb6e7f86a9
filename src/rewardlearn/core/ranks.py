"""The few collective operations that work on several ranks needs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

from rewardlearn.errors import TrainingError

T = TypeVar("T")
U = TypeVar("U")

_helpers: list[Callable[[], None]] = []
"""See `Ranks.helping`. They belong to the process, as its connection to the others does."""


@dataclass(frozen=True)
class Ranks:
    """This process's place among the ranks. With one rank, nothing is communicated.

    Every rank must make the same calls in the same order.

    Example:
        >>> Ranks(rank=1, world_size=2).shard(["a", "b", "c"])
        ['b']
        >>> Ranks().gather(["a"])
        ['a']
    """

    rank: int = 0
    world_size: int = 1

    @property
    def is_first(self) -> bool:
        """Whether this is the rank that writes files and reports progress."""
        return self.rank == 0

    def shard(self, items: Sequence[T]) -> Sequence[T]:
        """Take this rank's part of ``items``, which may be empty. Nothing is padded."""
        return items[self.rank :: self.world_size]

    def sum(self, tensor: Tensor) -> Tensor:
        """Add up a tensor over the ranks."""
        if self.world_size > 1:
            tensor = tensor.detach().clone()
            with self._meeting():
                distributed.all_reduce(tensor)
        return tensor

    def any(self, flag: bool) -> bool:
        """Say whether ``flag`` is true on any rank. This does not wait for a GPU."""
        return flag if self.world_size == 1 else bool(self.sum(torch.tensor(int(flag))))

    def wait(self) -> None:
        """Return once every rank has come this far."""
        self.any(False)

    def gather(self, items: list[T]) -> list[T]:
        """Join every rank's list, in the order of the ranks."""
        return list(chain.from_iterable(self._lists(items)))

    def map(self, function: Callable[[Sequence[T]], Sequence[U]], items: Sequence[T]) -> list[U]:
        """Apply ``function`` to each rank's shard, and give every rank all results, in order."""
        joined: list[Any] = [None] * len(items)
        for rank, part in enumerate(self._lists(list(function(self.shard(items))))):
            joined[rank :: self.world_size] = part
        return joined

    def from_first(self, compute: Callable[[], T]) -> T:
        """Call ``compute`` on the first rank alone, and give every rank the result."""
        box: list[Any] = [compute() if self.is_first else None]
        if self.world_size > 1:
            with self._meeting():
                distributed.broadcast_object_list(box)
        result: T = box[0]
        return result

    @contextmanager
    def helping(self, help_until_all_wait: Callable[[], None]) -> Iterator[None]:
        """Within the block, call a function before each operation that waits for other ranks.

        A rank that is still busy may need this one, for instance for its shard of some weights.
        The function gives that help, and returns once every rank has called it.
        """
        _helpers.append(help_until_all_wait)
        try:
            yield
        finally:
            _helpers.remove(help_until_all_wait)

    def _lists(self, items: list[T]) -> list[list[T]]:
        parts = [items] * self.world_size
        if self.world_size > 1:
            with self._meeting():
                distributed.all_gather_object(parts, items)
        return parts

    @contextmanager
    def _meeting(self) -> Iterator[None]:
        """Help the ranks that are still busy, and then explain any failure to reach them."""
        try:
            for help_until_all_wait in _helpers:
                help_until_all_wait()
            yield
        except RuntimeError as error:
            raise TrainingError(
                f"rank {self.rank} lost contact with another rank; see that rank's output for why "
                f"({str(error).strip()[:200]})"
            ) from error
