"""The maze's reward, whose 256 pair weights are made from its 16 single ones (appendix A.6.1)."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from rewardlearn.core.rewards import Reward
from rewardlearn.tasks.maze.features import PAIR_NAMES, SINGLE_NAMES


class PairwiseReward(Reward):
    """The maze's 18-parameter reward, plus a linear term for any further features.

    Words ``a b`` against moves ``c d`` weigh ``alpha * w[a, c] * w[b, d] + beta * w[a, d] *
    w[b, c]``: ``alpha`` rewards following the words in order, ``beta`` in reverse. Both start
    from 0.5.

    Args:
        names: The features. Without ``maze_counts`` among them, only the linear term is left.
        init: The value that every other weight starts from.
    """

    order: Tensor

    def __init__(self, names: Sequence[str], init: float = 0.0) -> None:
        super().__init__()
        self.has_counts = {*SINGLE_NAMES, *PAIR_NAMES} <= set(names)
        counts = SINGLE_NAMES + PAIR_NAMES if self.has_counts else ()
        self.further_names = [name for name in names if name not in counts]
        ordered = [*counts, *self.further_names]
        order = torch.tensor([ordered.index(name) for name in names])
        self.register_buffer("order", order, persistent=False)
        if self.has_counts:
            self.single = nn.Parameter(torch.full((4, 4), float(init)))
            self.alpha = nn.Parameter(torch.tensor(0.5))
            self.beta = nn.Parameter(torch.tensor(0.5))
        self.further = nn.Parameter(torch.full((len(self.further_names),), float(init)))

    def forward(self, features: Tensor) -> Tensor:
        if not self.has_counts:
            return features @ self.further
        in_order = torch.einsum("ac,bd->abcd", self.single, self.single)
        pairs = self.alpha * in_order + self.beta * in_order.transpose(2, 3)
        weights = torch.cat([self.single.flatten(), pairs.flatten(), self.further])
        return features @ weights.index_select(0, self.order)

    def named_weights(self) -> Mapping[str, Tensor]:
        further = dict(zip(self.further_names, self.further.detach(), strict=True))
        if not self.has_counts:
            return further
        return {
            **dict(zip(SINGLE_NAMES, self.single.detach().flatten(), strict=True)),
            "alpha (in order)": self.alpha,
            "beta (reversed)": self.beta,
            **further,
        }
