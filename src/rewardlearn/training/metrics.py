"""Means that stay exact when ranks see different numbers of items, or none."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torchmetrics import Metric

from rewardlearn.core.ranks import Ranks


class Ratio(Metric):
    """A sum over a count, such as correct predictions over all of them; NaN with no count."""

    full_state_update = False
    total: Tensor
    count: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.add_state("total", torch.zeros((), dtype=torch.float64), dist_reduce_fx="sum")
        self.add_state("count", torch.zeros((), dtype=torch.float64), dist_reduce_fx="sum")

    def update(self, total: Tensor | float, count: float) -> None:
        """Add ``count`` items whose values sum to ``total``."""
        self.total += total
        self.count += count

    def compute(self) -> Tensor:
        """Return the mean over all items of all ranks."""
        return self.total / self.count


class Means(nn.Module):
    """Named `Ratio` metrics, whose states can go into a checkpoint between two validations."""

    def __init__(self, *names: str) -> None:
        super().__init__()
        self._ratios = {name: Ratio() for name in names}
        self.ratios = nn.ModuleDict(self._ratios)

    def add(self, sums: Mapping[str, Sequence[Tensor | float]]) -> None:
        """Add a total and a count under each name."""
        for name, (total, count) in sums.items():
            self._ratios[name].update(total, float(count))

    def sums(self, ranks: Ranks) -> dict[str, list[float]]:
        """Give each total and count, over all ranks."""
        states = torch.stack([torch.stack([r.total, r.count]) for r in self._ratios.values()])
        return dict(zip(self._ratios, ranks.sum(states).tolist(), strict=True))

    def drain(self, ranks: Ranks) -> dict[str, float]:
        """Give the means over all ranks and start again, leaving out those that counted nothing."""
        means = {name: total / n for name, (total, n) in self.sums(ranks).items() if n}
        for ratio in self._ratios.values():
            ratio.reset()
        return means
