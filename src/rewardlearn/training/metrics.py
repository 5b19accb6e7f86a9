"""A metric that stays exact when ranks see different numbers of items, or none."""

import torch
from torch import Tensor
from torchmetrics import Metric


class Ratio(Metric):
    """A sum over a count, such as correct predictions over all of them; NaN with no count."""

    full_state_update = False
    total: Tensor
    count: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.add_state("total", torch.zeros((), dtype=torch.float64), dist_reduce_fx="sum")
        self.add_state("count", torch.zeros((), dtype=torch.float64), dist_reduce_fx="sum")

    def update(self, total: Tensor | float, count: int) -> None:
        """Add ``count`` items whose values sum to ``total``."""
        self.total += total
        self.count += count

    def compute(self) -> Tensor:
        """Return the mean over all items of all ranks."""
        return self.total / self.count
