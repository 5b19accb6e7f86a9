"""How training on each trajectory would change the validation loss (MeRL, Algorithm 1).

The training loss is linear in the weights ``w``. With the look-ahead ``theta' = theta - lr * g``
and ``v`` the validation gradient at ``theta'``,

    dL_val / dw_i = lr * <grad log p_i(theta), v>

which is one Jacobian-vector product for the whole batch. Its negative is the *influence*.
"""

from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor
from torch.func import functional_call

from rewardlearn.core.batch import Batch
from rewardlearn.core.estimators import Estimator, without_cudnn
from rewardlearn.core.parameters import FlatParameters, clip_to_norm
from rewardlearn.core.policy import Policy, without_dropout
from rewardlearn.core.ranks import Ranks

ValidationLoss = Literal["log_prob", "prob"]


def validation_loss(log_prob: Tensor, batch: Batch, kind: ValidationLoss) -> Tensor:
    """Sum ``-log P`` over the contexts of a batch of buffers, or the paper's ``-P``."""
    log_mass = batch.groups.logsumexp(log_prob, batch.in_buffer)
    return -(log_mass if kind == "log_prob" else log_mass.exp()).sum()


def through_clipping(direction: Tensor, gradient: Tensor, max_norm: float | None) -> Tensor:
    """Multiply ``direction`` by the Jacobian of `clip_to_norm` at ``gradient``.

    A clipped step cannot grow, only turn. Without this projection, influences change sign.
    """
    if max_norm is None:
        return direction
    norm: Tensor = gradient.norm().clamp(min=max_norm)
    unit = gradient / norm * (norm > max_norm)
    return max_norm / norm * (direction - unit * (unit @ direction))


@dataclass(frozen=True)
class LookAhead:
    """One imagined step of clipped SGD, whatever the policy's real optimizer is.

    Attributes:
        lr: The step's learning rate.
        clip_norm: The norm that its gradient is clipped to.
        loss: What is measured on the validation buffers after it.
    """

    lr: float
    clip_norm: float | None = None
    loss: ValidationLoss = "log_prob"

    def influence(
        self, estimator: Estimator, gradient: Tensor, validation: Batch, ranks: Ranks
    ) -> Tensor:
        """Return ``-dL_val / dw``, for the weights that ``estimator.gradient`` was given.

        Args:
            estimator: This rank's training pass, with the policy not yet updated.
            gradient: The training gradient, summed over the ranks.
            validation: This rank's validation buffers.
            ranks: The ranks to sum the validation gradient over.

        Returns:
            ``[N]`` influences: positive where more weight would lower the validation loss.
        """
        ahead = estimator.parameters.vector() - self.lr * clip_to_norm(gradient, self.clip_norm)
        direction = ranks.sum(self._validation_gradient(estimator.policy, ahead, validation))
        contexts = ranks.sum(direction.new_tensor(validation.groups.count)).clamp(min=1)
        direction = through_clipping(direction / contexts, gradient, self.clip_norm)
        return -self.lr * estimator.slope(direction)

    def _validation_gradient(self, policy: Policy[Any], vector: Tensor, batch: Batch) -> Tensor:
        if not batch:
            return torch.zeros_like(vector)
        vector = vector.detach().requires_grad_()
        inputs = policy.collate(batch.contexts, batch.trajectories)
        with without_dropout(policy), without_cudnn():
            output = functional_call(policy, FlatParameters(policy).split(vector), (inputs,))
            loss = validation_loss(output.log_prob, batch, self.loss)
            return torch.autograd.grad(loss, vector)[0]
