"""Sums, maxima and softmaxes within each context of a flat batch, safe from underflow."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor


@dataclass(frozen=True)
class Groups:
    """The context that each of ``N`` trajectories belongs to.

    Where a method takes a boolean ``mask``, it sees only the trajectories that the mask selects.
    Gradients stay finite when that leaves a context with none.

    Attributes:
        index: ``[N]`` integers below ``count``.
        count: The number of contexts, ``C``.

    Example:
        >>> groups = Groups.from_sizes([2, 1])
        >>> groups.sum(torch.tensor([1.0, 2.0, 5.0]))
        tensor([3., 5.])
        >>> groups.softmax(torch.zeros(3), mask=torch.tensor([True, True, True]))
        tensor([0.5000, 0.5000, 1.0000])
    """

    index: Tensor
    count: int

    @classmethod
    def from_sizes(cls, sizes: Sequence[int], device: torch.device | None = None) -> Self:
        """Group consecutive trajectories: the first ``sizes[0]``, then the next ``sizes[1]``."""
        repeats = torch.tensor(sizes, dtype=torch.long)
        return cls(torch.repeat_interleave(repeats).to(device), len(sizes))

    def spread(self, values: Tensor) -> Tensor:
        """``[C] -> [N]``: give each trajectory its context's value."""
        return values.index_select(0, self.index)

    def sum(self, values: Tensor) -> Tensor:
        """``[N] -> [C]``: add up the values of each context."""
        if values.shape != self.index.shape:
            raise ValueError(f"expected {len(self.index)} values, not {tuple(values.shape)}")
        return values.new_zeros(self.count).index_add(0, self.index, values)

    def share(self, values: Tensor) -> Tensor:
        """``[N] -> [N]``: divide each value by its context's sum, unless that sum is zero."""
        total = self.sum(values)
        return values / self.spread(total.masked_fill(total == 0, 1))

    def max(self, values: Tensor, mask: Tensor) -> Tensor:
        """``[N] -> [C]``: each context's maximum, or ``-inf`` if it is empty.

        Tied values share the gradient.
        """
        floor = values.new_full((self.count,), -math.inf)
        return floor.scatter_reduce(0, self.index, values.masked_fill(~mask, -math.inf), "amax")

    def relative(self, values: Tensor, mask: Tensor) -> Tensor:
        """``[N] -> [N]``: ``exp(value - max)``, and zero outside the mask."""
        top = self.max(values, mask).nan_to_num(neginf=0)
        return (values - self.spread(top)).masked_fill(~mask, -math.inf).exp()

    def softmax(self, values: Tensor, mask: Tensor) -> Tensor:
        """``[N] -> [N]``: a softmax within each context, with zero outside the mask."""
        return self.share(self.relative(values, mask))

    def logsumexp(self, values: Tensor, mask: Tensor) -> Tensor:
        """``[N] -> [C]``: each context's log of summed exponentials, or ``-inf`` if it is empty."""
        total = self.sum(self.relative(values, mask))
        return self.max(values, mask) + total.masked_fill(total == 0, 1).log()
