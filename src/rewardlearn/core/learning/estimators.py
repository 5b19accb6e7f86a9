"""The ways to get a training pass's Jacobian-vector product.

The meta-gradient needs ``<grad log p_i, v>`` for every trajectory ``i`` and one direction ``v``.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from rewardlearn.core.learning.kernels import twice_differentiable, without_tf32
from rewardlearn.core.learning.passes import TrainingPass
from rewardlearn.core.policy import Policy, PolicyOutput
from rewardlearn.errors import InputError


class Estimator(TrainingPass, ABC):
    """A training pass that can also differentiate each log-probability along a direction."""

    @abstractmethod
    def slope(self, direction: Tensor) -> Tensor:
        """Return the ``[N]`` products ``<grad log p_i, direction>``."""


class ExactEstimator(Estimator):
    """Double backward: the gradient is linear in the weights, so differentiate it by them."""

    _held: tuple[Tensor, Tensor] | None = None
    """The training gradient with its graph, and the weights that it is a function of."""

    @torch.enable_grad()
    def slope(self, direction: Tensor) -> Tensor:
        slopes: list[Tensor] = []
        for i in range(len(self._sizes)):
            if self._held is None:
                output, self._attached = self._attached or self._forward(i), None
                self._hold([output.log_prob], [torch.zeros_like(output.log_prob)])
            assert self._held
            with twice_differentiable():
                slopes += torch.autograd.grad(*self._held, direction)
            self._held = None
        return self._join(slopes)

    def _forward(self, i: int, *, autocast: bool = True) -> PolicyOutput:
        with twice_differentiable():
            return super()._forward(i, autocast=autocast)

    def _backward(self, outputs: Sequence[Tensor], cotangents: Sequence[Tensor]) -> Tensor:
        if self._may_hold:
            return self._hold(outputs, cotangents)
        with twice_differentiable():  # gradient checkpointing repeats the forward pass in here
            return super()._backward(outputs, cotangents)

    def _hold(self, outputs: Sequence[Tensor], cotangents: Sequence[Tensor]) -> Tensor:
        leaf = cotangents[0].detach().requires_grad_()
        with twice_differentiable():
            gradient = self.parameters.gradient(outputs, [leaf, *cotangents[1:]], create_graph=True)
        self._held = gradient, leaf
        return gradient.detach()


class CentralEstimator(Estimator):
    """Central differences: two full-precision passes with no graph, under one dropout mask."""

    # The perturbation's norm: small enough for the curvature, large enough for float32's rounding.
    radius = 1e-3

    @torch.no_grad()
    def slope(self, direction: Tensor) -> Tensor:
        norm: Tensor = direction.norm()
        step = direction / norm.masked_fill(norm == 0, 1) * self.radius
        return self._rise(step) * (norm / self.radius)

    def _rise(self, step: Tensor) -> Tensor:
        return (self._log_prob_at(step) - self._log_prob_at(-step)) / 2

    def _log_prob_at(self, step: Tensor) -> Tensor:
        with self.parameters.moved_by(step), without_tf32():
            outputs = [self._forward(i, autocast=False) for i in range(len(self._sizes))]
        return self._join([output.log_prob for output in outputs])


class ForwardEstimator(CentralEstimator):
    """Forward differences: one more pass, compared with a training pass in full precision."""

    def _rise(self, step: Tensor) -> Tensor:
        return self._log_prob_at(step) - self.log_prob


def choose_estimator(name: str, policy: Policy[Any]) -> type[Estimator]:
    """Return the estimator called ``name``, or for ``auto`` the quickest that is precise enough."""
    has_halves = any(p.dtype in (torch.bfloat16, torch.float16) for p in policy.parameters())
    usable: dict[str, type[Estimator]] = {"exact": ExactEstimator}
    if not has_halves:
        usable["central"] = CentralEstimator
        if not policy.mixed_precision and policy.device.type == "cpu":  # a GPU trains in TF32
            usable["forward"] = ForwardEstimator
    if name == "auto":
        prefers_exact = policy.mixed_precision and not policy.gradient_checkpointing
        name = "exact" if prefers_exact else list(usable)[-1]
    if name not in usable:
        raise InputError(
            f"estimator={name} takes a finite difference, which this run's precision would round "
            "away. "
            f"Use {' or '.join(usable)}."
        )
    return usable[name]
