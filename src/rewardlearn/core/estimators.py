"""A training pass of the policy, and two ways to get its Jacobian-vector product.

The meta-gradient needs ``<grad log p_i, v>`` for every trajectory ``i`` and one direction ``v``.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.func import functional_call
from torch.nn.attention import SDPBackend, sdpa_kernel

from rewardlearn.core.batch import Batch
from rewardlearn.core.parameters import FlatParameters
from rewardlearn.core.policy import Policy, PolicyOutput
from rewardlearn.core.seeding import seeded


class TrainingPass:
    """One forward and one backward pass over a batch, which may be empty.

    Args:
        policy: The policy, in the mode that it is to run in.
        batch: The trajectories.
        seed: Fixes the dropout masks, so that the pass can be repeated.
    """

    def __init__(self, policy: Policy[Any], batch: Batch, seed: int) -> None:
        self.policy, self.seed = policy, seed
        self.parameters = FlatParameters(policy)
        self.inputs = policy.collate(batch.contexts, batch.trajectories) if batch else None
        nothing = next(policy.parameters()).new_zeros(0)
        self.output = self._forward() if batch else PolicyOutput(nothing, nothing)

    @property
    def log_prob(self) -> Tensor:
        """``[N]`` detached log-probabilities."""
        return self.output.log_prob.detach()

    def gradient(self, weight: Tensor, entropy_weight: Tensor) -> Tensor:
        """Return the flat gradient of ``-(weight . log_prob + entropy_weight . entropy)``."""
        outputs = [self.output.log_prob, self.output.entropy]
        return self.parameters.gradient(outputs, [-weight.detach(), -entropy_weight])

    def _forward(self, vector: Tensor | None = None) -> PolicyOutput:
        replaced = {} if vector is None else self.parameters.split(vector)
        with seeded(self.seed, self.policy.device):
            output: PolicyOutput = functional_call(self.policy, replaced, (self.inputs,))
        return output


class Estimator(TrainingPass, ABC):
    """A training pass that can also differentiate each log-probability along a direction."""

    @abstractmethod
    def slope(self, direction: Tensor) -> Tensor:
        """Return the ``[N]`` products ``<grad log p_i, direction>``. Call `gradient` first."""


class ExactEstimator(Estimator):
    """Double backward: the gradient is linear in the weights, so differentiate it by them."""

    def _forward(self, vector: Tensor | None = None) -> PolicyOutput:
        with plain_kernels():
            return super()._forward(vector)

    def gradient(self, weight: Tensor, entropy_weight: Tensor) -> Tensor:
        self._cotangent = (-weight).detach().requires_grad_()
        self._gradient = self.parameters.gradient(
            [self.output.log_prob, self.output.entropy],
            [self._cotangent, -entropy_weight],
            create_graph=True,
        )
        return self._gradient.detach()

    def slope(self, direction: Tensor) -> Tensor:
        if self.inputs is None:
            return self.log_prob
        return torch.autograd.grad(self._gradient, self._cotangent, direction)[0]


class CentralEstimator(Estimator):
    """Central differences: two forward passes with no graph, under the same dropout masks."""

    # The perturbation's norm: small enough for the curvature, large enough for float32's rounding.
    radius = 1e-3

    @torch.no_grad()
    def slope(self, direction: Tensor) -> Tensor:
        if self.inputs is None:
            return self.log_prob
        norm: Tensor = direction.norm()
        step = direction / norm.masked_fill(norm == 0, 1) * self.radius
        centre = self.parameters.vector()
        ahead, behind = self._forward(centre + step), self._forward(centre - step)
        return (ahead.log_prob - behind.log_prob) * (norm / (2 * self.radius))


ESTIMATORS: dict[str, type[Estimator]] = {"central": CentralEstimator, "exact": ExactEstimator}


@contextmanager
def without_cudnn() -> Iterator[None]:
    """Avoid cuDNN, whose RNNs have no double backward, and no backward in evaluation mode."""
    enabled, torch.backends.cudnn.enabled = torch.backends.cudnn.enabled, False
    try:
        yield
    finally:
        torch.backends.cudnn.enabled = enabled


@contextmanager
def plain_kernels() -> Iterator[None]:
    """Use only kernels that have a double backward."""
    with without_cudnn(), sdpa_kernel(SDPBackend.MATH):
        yield
