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

from rewardlearn.core.batch import Batch
from rewardlearn.core.learning.kernels import without_cudnn
from rewardlearn.core.learning.parameters import FlatParameters, clip_to_norm
from rewardlearn.core.learning.passes import TrainingPass
from rewardlearn.core.policy import Policy, without_dropout
from rewardlearn.core.ranks import Ranks

ValidationLoss = Literal["log_prob", "prob", "relative"]


def log_mass(log_prob: Tensor, batch: Batch, per_action: bool) -> Tensor:
    """``[N] -> [C]``: the log of each buffer's total probability, optionally ``per_action``."""
    logits = batch.per_action(log_prob) if per_action else log_prob
    return batch.groups.logsumexp(logits, batch.in_buffer)


def through_clipping(direction: Tensor, gradient: Tensor, max_norm: float | None) -> Tensor:
    """Multiply ``direction`` by the Jacobian of `clip_to_norm` at ``gradient``.

    A clipped step has a fixed length, so more weight can only turn it. Without this correction,
    influences can have the wrong sign.
    """
    if max_norm is None:
        return direction
    norm: Tensor = gradient.norm().clamp(min=max_norm)
    unit = (gradient / norm).mul_(norm > max_norm)
    # This is `direction - unit * (unit @ direction)`, scaled, in the memory of one vector.
    return unit.mul_(-(unit @ direction)).add_(direction).mul_(max_norm / norm)


@dataclass(frozen=True)
class LookAhead:
    """One imagined step of clipped SGD, whatever the policy's real optimizer is.

    Attributes:
        lr: The step's learning rate.
        clip_norm: The norm that its gradient is clipped to.
        loss: What is measured on the validation buffers after it.
        per_action: Whether that loss uses mean log-probabilities per action in place of sums.
    """

    lr: float
    clip_norm: float | None = None
    loss: ValidationLoss = "log_prob"
    per_action: bool = False

    def validation_loss(self, log_prob: Tensor, batch: Batch) -> Tensor:
        """Sum a loss over the contexts of a batch of buffers.

        ``log_prob`` is ``-log P``, and ``prob`` the paper's ``-P``. ``relative`` is the buffer's
        mean ``log p`` less ``log P``: it cancels what all successes share, such as their format.
        """
        mass = log_mass(log_prob, batch, self.per_action)
        if self.loss == "relative":
            logits = batch.per_action(log_prob) if self.per_action else log_prob
            return batch.groups.share(batch.in_buffer.to(logits)) @ logits - mass.sum()
        return -(mass if self.loss == "log_prob" else mass.exp()).sum()

    def validation_gradient(self, policy: Policy[Any], batch: Batch) -> Tensor:
        """Return the flat gradient of `validation_loss`, without dropout."""
        with without_dropout(policy), without_cudnn():
            forward = TrainingPass(policy, batch)
            log_prob = forward.log_prob.requires_grad_()
            (slope,) = torch.autograd.grad(self.validation_loss(log_prob, batch), log_prob)
            return forward.gradient(-slope)

    def direction(
        self, policy: Policy[Any], gradient: Tensor, validation: Batch, ranks: Ranks
    ) -> Tensor:
        """Return the vector along which the slope of ``log p_i`` is the influence ``-dL_val/dw_i``.

        An influence is positive where more weight would lower the validation loss.

        Args:
            policy: The policy, not yet updated.
            gradient: The training gradient, summed over the ranks.
            validation: This rank's validation buffers.
            ranks: The ranks to sum the validation gradient over.
        """
        # Each vector is as large as the trained weights, so few are kept at a time.
        with FlatParameters(policy).moved_by(-self.lr * clip_to_norm(gradient, self.clip_norm)):
            total = self.validation_gradient(policy, validation)
        total = ranks.sum(total)
        total /= ranks.sum(total.new_tensor(validation.groups.count)).clamp(min=1)
        return through_clipping(total, gradient, self.clip_norm).mul_(-self.lr)
