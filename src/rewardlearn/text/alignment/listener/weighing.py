"""Decide on held-out contexts what weights the alignment and the listener's models get.

A model can learn a lucky shortcut as well as a meaning, and which one does so differs from task to
task. So their scores are added up, with the weights that give held-out successes the largest share
(stacking, after Wolpert, 1992). All successes count alike here. Each model was fitted to prefer
specific ones, and what is left to catch is a guess that is specific and often fails.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

ALIGNMENT_WEIGHT = 0.7
"""What the alignment gets without evidence. It must explain the whole text, so it often knows what
the verifier cannot see. The listener's models share the rest."""

PULL = 4.0
"""The pull towards those weights, against the log-shares of all held-out contexts together."""

LEAST_WEIGHT = 0.05
"""A model with less weight than this is left out, since it would cost time and change little."""


@dataclass(frozen=True)
class ScoredContext:
    """The scores that ``M`` models give to ``N`` trajectories of one context.

    Attributes:
        scores: ``[M, N]`` their log-odds for its ``S`` successes, and then for its failures.
        success_count: The number ``S``.
    """

    scores: Floats
    success_count: int

    def loss(self, weights: Floats) -> tuple[float, Floats]:
        """Give minus the logarithm of the successes' share under ``weights``, and its gradient."""
        mixed, count = weights @ self.scores, self.success_count
        every, passing = np.logaddexp.reduce(mixed), np.logaddexp.reduce(mixed[:count])
        slopes = self.scores @ np.exp(mixed - every)
        return every - passing, slopes - self.scores[:, :count] @ np.exp(mixed[:count] - passing)


def weigh(held_out: Sequence[ScoredContext]) -> Floats:
    """Find the ``[M]`` weights, of which the alignment's is the first. They add up to one."""
    from scipy.optimize import LinearConstraint, minimize  # slow to import

    count = len(held_out[0].scores)
    expected = np.array([ALIGNMENT_WEIGHT, *[(1 - ALIGNMENT_WEIGHT) / (count - 1)] * (count - 1)])

    def loss(weights: Floats) -> tuple[float, Floats]:
        values, slopes = zip(*(each.loss(weights) for each in held_out), strict=True)
        pull = PULL * (weights - expected)
        return sum(values) + pull @ (weights - expected), np.sum(slopes, axis=0) + 2 * pull

    total = LinearConstraint(np.ones(count), 1, 1)
    found = minimize(loss, expected, jac=True, bounds=[(0, 1)] * count, constraints=total)
    weights: Floats = np.where(found.x < LEAST_WEIGHT, 0.0, found.x)
    weights /= weights.sum()
    return weights
