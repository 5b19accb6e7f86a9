"""The ways in which a reward's score ``s`` multiplies a success's weight."""

from collections.abc import Callable

import torch
from torch import Tensor

from rewardlearn.core.batch import Batch


def _none(score: Tensor, batch: Batch) -> Tensor:
    return torch.ones_like(score)


def _linear(score: Tensor, batch: Batch) -> Tensor:
    """``s``: the paper's form on tables."""
    return score


def _softmax(score: Tensor, batch: Batch) -> Tensor:
    """``exp(s - max s)``: a softmax, scaled so that the best success keeps its weight."""
    return batch.groups.relative(score, batch.success)


def _paper_softmax(score: Tensor, batch: Batch) -> Tensor:
    """``softmax(s)``: the paper's form on the maze. It shrinks a buffer's total weight."""
    return batch.groups.softmax(score, batch.success)


def _posterior(score: Tensor, batch: Batch) -> Tensor:
    """In the buffer the score acts through `Objective.posterior`; on a sample, as in softmax."""
    return _softmax(score, batch).masked_fill(batch.in_buffer, 1)


WEIGHTINGS: dict[str, Callable[[Tensor, Batch], Tensor]] = {
    "none": _none,
    "linear": _linear,
    "softmax": _softmax,
    "paper_softmax": _paper_softmax,
    "posterior": _posterior,
    "top": _none,  # the objective is shown only what `TopFilter` lets through
}
