"""Evidence for a reward that needs no gold: it comes from the verifier and held-out contexts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from rewardlearn.core.groups import Groups
from rewardlearn.core.ranking import top_mask

STANDARD_ERRORS = 2
"""A difference is clear if it is more than this many standard errors."""

MIN_CONTEXTS = 20
"""With fewer held-out contexts than this, not even a good reward could be told from noise."""

STRONG_SKILL = 0.4
"""From this `Separation.skill` on, a reward is trusted without trials."""


@dataclass(frozen=True)
class Separation:
    """How well a reward tells held-out successes from failures.

    Nobody can check, without gold, whether a reward tells a sound success from a lucky one. But a
    reward that often prefers an outright failure is not to be trusted with that finer choice.

    Attributes:
        contexts: The contexts that had both a success and a failure.
        success_first: The share of those in which a success got the best score. Ties are split.
        chance: The share that random scores would reach.
        error: The standard error of that share under random scores.

    Example:
        >>> score, success = torch.tensor([2.0, 1, 0, 3]), torch.tensor([True, False] * 2)
        >>> Separation.of(score, success, Groups.from_sizes([2, 2])).success_first
        0.5
    """

    contexts: int
    success_first: float
    chance: float
    error: float

    @classmethod
    def of(cls, score: Tensor, success: Tensor, groups: Groups) -> Self:
        """Measure ``[N]`` scores against the verifier's ``[N]`` verdicts."""
        top = top_mask(score, groups)
        first = groups.sum(groups.share(top.double()) * success)
        chance = groups.sum(success.double()) / groups.sum(torch.ones_like(success).double())
        has_both = (chance > 0) & (chance < 1)
        first, chance, count = first[has_both], chance[has_both], int(has_both.sum())
        if not count:
            return cls(0, 0.0, 0.0, 0.0)
        error = (chance * (1 - chance)).sum().sqrt() / count
        return cls(count, first.mean().item(), chance.mean().item(), error.item())

    @property
    def skill(self) -> float:
        """How far the reward has come from chance (0) to always ranking a success first (1)."""
        return (self.success_first - self.chance) / (1 - self.chance)

    @property
    def is_measured(self) -> bool:
        """Whether there were enough contexts and failures for a good reward to stand out."""
        if self.contexts < MIN_CONTEXTS:
            return False
        return max(self.skill, STRONG_SKILL) * (1 - self.chance) > STANDARD_ERRORS * self.error

    @property
    def is_noise(self) -> bool:
        """Whether the reward is not clearly better than random scores, given the chance to be."""
        return self.is_measured and self.success_first - self.chance <= STANDARD_ERRORS * self.error

    @property
    def is_strong(self) -> bool:
        """Whether the reward is good enough to be trusted where accuracy cannot judge it."""
        return self.is_measured and not self.is_noise and self.skill >= STRONG_SKILL


@dataclass(frozen=True)
class Contest:
    """The accuracy on the same held-out contexts without the reward, and at its best strength.

    Attributes:
        strength: The strength above zero that was right most often.
        accuracy: The accuracy at that strength.
        baseline: The accuracy at strength zero.
        is_won: Whether that strength is clearly better than zero, by McNemar's test.

    Example:
        >>> Contest.of([True, False, False], {1.0: [True, True, False]}).chosen
        0.0
        >>> Contest.of([False] * 9, {0.5: [True] * 8 + [False], 1.0: [True] * 9}).chosen
        1.0
    """

    strength: float
    accuracy: float
    baseline: float
    is_won: bool

    @classmethod
    def of(cls, baseline: Sequence[bool], by_strength: dict[float, Sequence[bool]]) -> Self:
        """Compare the verdicts on each context. Of strengths that tie, the weaker is taken."""
        strength = max(sorted(by_strength), key=lambda each: sum(by_strength[each]))
        verdicts, count = by_strength[strength], len(baseline)
        differing = sum(one != other for one, other in zip(baseline, verdicts, strict=True))
        is_won = sum(verdicts) - sum(baseline) > STANDARD_ERRORS * math.sqrt(differing)
        return cls(strength, sum(verdicts) / count, sum(baseline) / count, is_won)

    @property
    def chosen(self) -> float:
        """The strength to use: zero, unless another is clearly better."""
        return self.strength if self.is_won else 0.0
