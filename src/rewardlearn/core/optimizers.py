"""Optimizers for the reward: in the contrastive start, the meta step and evolution strategies."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from rewardlearn.errors import check_range


class Adam(torch.optim.Adam):
    """Adam (Kingma and Ba, 2015), at each stage's own learning rate."""

    def __init__(self, params: Iterable[Tensor], lr: float, eps: float = 1e-8) -> None:
        super().__init__(params, lr, eps=eps)


class DualAveraging(torch.optim.Optimizer):
    """Regularised dual averaging (Xiao, 2009), which sets weights to exactly zero.

    After ``t`` steps from ``w0``, with the mean gradient ``g``,

        w = argmin <g, w> + l1 * |w|_1 + |w - w0|^2 / (2 * rate),  rate = gain * lr * sqrt(t)

    so a weight that starts from zero stays there while its mean gradient is within ``l1``. Here
    gradients are in units of the root mean square of their largest entry, because a meta-gradient
    is orders of magnitude smaller than a contrastive one.

    Args:
        params: The reward's parameters.
        lr: The stage's learning rate.
        l1: The penalty, from 0 to 1.
        gain: Scales ``lr``, which is meant for Adam: that goes ``lr * t`` in ``t`` steps.
    """

    def __init__(
        self, params: Iterable[Tensor], lr: float, l1: float = 0.2, gain: float = 20.0
    ) -> None:
        check_range("l1", l1, 0, 1)
        check_range("gain", gain, 0)
        super().__init__(params, {"lr": lr, "l1": l1, "gain": gain, "steps": 0, "squares": 0.0})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Take in the current gradient, and solve for the weights anew."""
        for group in self.param_groups:
            live = [p for p in group["params"] if p.grad is not None]
            group["steps"] += 1
            group["squares"] += torch.cat([p.grad.flatten() for p in live]).abs().max().item() ** 2
            if not group["squares"]:
                continue
            rate = group["gain"] * group["lr"]
            threshold = rate * math.sqrt(group["steps"]) * group["l1"]
            for parameter in live:
                state = self.state[parameter]
                if not state:
                    state.update(start=parameter.clone(), total=torch.zeros_like(parameter))
                state["total"] += parameter.grad
                free = state["start"] - rate * state["total"] / math.sqrt(group["squares"])
                parameter.copy_(free - free.clamp(-threshold, threshold))
