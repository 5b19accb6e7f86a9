"""Optimizers for the reward: in the contrastive start, the meta step and evolution strategies."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import softshrink

from rewardlearn.errors import check_range


class Adam(torch.optim.Adam):
    """Adam (Kingma and Ba, 2015), at each stage's own learning rate."""

    def __init__(self, params: Iterable[Tensor], lr: float, eps: float = 1e-8) -> None:
        super().__init__(params, lr, eps=eps)


class DualAveraging(torch.optim.Optimizer):
    """Regularised dual averaging (Xiao, 2009), which leaves weights at exactly zero.

    After ``t`` steps, with the mean gradient ``g``, the weights have moved by

        d = argmin <g, d> + penalty * |d|_1 + |d|^2 / (2 * rate)
        rate = lr * sqrt(steps * t),  penalty = l1 * (1 + 5 / sqrt(t))

    So a weight keeps its starting value, such as zero, while its mean gradient is smaller than the
    penalty. The penalty starts higher, as in Xiao's enhanced method, because the mean of a few
    gradients is mostly noise. It applies to the move ``d``, since a penalty on the weight itself
    would erase what an earlier stage had learned.

    A meta-gradient is orders of magnitude smaller than a contrastive one. So gradients are first
    divided by their typical size: the root mean square, over the steps, of their largest entry.

    Args:
        params: The reward's parameters.
        lr: The stage's learning rate.
        steps: The stage's number of steps. In that many, a weight can move as far as under Adam.
        eps: Added to the gradients' typical size, so that rounding noise moves nothing.
        l1: The value that the penalty falls towards, from 0 to 1.
    """

    def __init__(
        self, params: Iterable[Tensor], lr: float, steps: int, eps: float = 1e-8, l1: float = 0.2
    ) -> None:
        check_range("l1", l1, 0, 1)
        settings = {"lr": lr, "steps": steps, "eps": eps, "l1": l1}
        super().__init__(params, settings | {"taken": 0, "squares": 0.0})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Take in the current gradient, and solve for the weights anew."""
        for group in self.param_groups:
            live = [p for p in group["params"] if p.grad is not None]
            group["taken"] = taken = group["taken"] + 1
            group["squares"] += torch.cat([p.grad.flatten() for p in live]).abs().max().item() ** 2
            unit = math.sqrt(group["squares"] / taken) + group["eps"]
            rate = group["lr"] * math.sqrt(group["steps"] * taken)
            penalty = group["l1"] * (1 + 5 / math.sqrt(taken))
            for parameter in live:
                state = self.state[parameter]
                if not state:
                    state.update(start=parameter.clone(), total=torch.zeros_like(parameter))
                state["total"] += parameter.grad
                mean = state["total"] / (taken * unit)
                parameter.copy_(state["start"] - rate * softshrink(mean, penalty))
