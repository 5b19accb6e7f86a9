"""Choose the next point for a search to try. Every coordinate lies between -1 and 1."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from rewardlearn.core.seeding import derive_seed, seeded

if TYPE_CHECKING:
    from rewardlearn.borl.surrogate import Prior

WARM_INITIAL = 4

Point = Sequence[float]


@dataclass(frozen=True)
class History:
    """What is known when trial ``number`` is proposed.

    Attributes:
        number: The trial to propose.
        dimensions: The length of a point.
        points: Those that have been tried.
        values: Their outcomes; None for a failure.
        pending: Those that are still being tried.
        seed: The search's seed.
    """

    number: int
    dimensions: int
    points: Sequence[Point]
    values: Sequence[float | None]
    pending: Sequence[Point]
    seed: int


@dataclass(frozen=True)
class Proposal:
    """A ``point`` to try, what proposed it, and a ``note`` if the usual proposer failed."""

    point: Point
    origin: str
    note: str | None = None


Proposer = Callable[[History], Proposal]


def propose_at_random(history: History) -> Proposal:
    """Draw a point uniformly."""
    generator = torch.Generator().manual_seed(derive_seed(history.seed, history.number))
    return Proposal(
        (2 * torch.rand(history.dimensions, generator=generator) - 1).tolist(), "random"
    )


@dataclass(frozen=True)
class Observations:
    """The ``points`` that an earlier search tried, and their ``values``."""

    points: Sequence[Point]
    values: Sequence[float]

    def scaled(self, bound: float) -> "Observations":
        """Divide the points by ``bound``, so that their coordinates lie between -1 and 1."""
        return Observations([[x / bound for x in point] for point in self.points], self.values)


@dataclass(frozen=True)
class GaussianProcess:
    """Proposes the point with the highest noisy expected improvement under a Gaussian process.

    Attributes:
        initial: How many trials are taken from a Sobol sequence before the model is used.
        copula: Whether to model the outcomes' `normal_scores`, and not the outcomes themselves.
        earlier: Earlier searches, whose normal scores give the model its mean (Salinas et al.,
            2019). Up to `WARM_INITIAL` of their best points then replace the Sobol points.
    """

    initial: int
    copula: bool = False
    earlier: Sequence[Observations] = ()

    def __call__(self, history: History) -> Proposal:
        """Fall back on Sobol while all outcomes are equal, and where the fit fails."""
        known = {value for value in history.values if value is not None}
        initial = min(self.initial, WARM_INITIAL) if self.earlier else self.initial
        is_early = history.number < initial or len(known) < 2
        if is_early and not self.earlier:
            return _sobol(history)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # about jitter and restarts, which BoTorch handles
                return self._inherited(history) if is_early else self._modelled(history, min(known))
        except Exception as error:  # BoTorch, GPyTorch and SciPy have no error type in common
            return _sobol(history, f"the GP fit failed: {type(error).__name__}: {error}"[:300])

    @cached_property
    def _prior(self) -> "Prior":
        # BoTorch takes seconds to import, and only a model needs it.
        from rewardlearn.borl.surrogate import Prior

        points = torch.tensor(
            [p for each in self.earlier for p in each.points], dtype=torch.float64
        )
        with seeded(0):
            return Prior(points, torch.cat([normal_scores(each.values) for each in self.earlier]))

    def _inherited(self, history: History) -> Proposal:
        tried = torch.tensor([*history.points, *history.pending]).view(-1, history.dimensions)
        for point in self._prior.likeliest():
            if not (tried - point).abs().lt(1e-5).all(1).any():
                return Proposal(point.tolist(), "earlier")
        return _sobol(history)

    def _modelled(self, history: History, worst: float) -> Proposal:
        from rewardlearn.borl.surrogate import best_candidate

        # A failed trial counts as the worst so far, or the search would go back to it.
        outcomes = [worst if value is None else value for value in history.values]
        values = torch.tensor(outcomes, dtype=torch.float64)
        if self.copula or self.earlier:
            values = normal_scores(outcomes)
        points, pending = values.new_tensor(history.points), values.new_tensor(history.pending)
        prior = self._prior if self.earlier else None
        with seeded(derive_seed(history.seed, history.number)):
            return Proposal(best_candidate(points, values, pending, prior).tolist(), "model")


def normal_scores(values: Sequence[float]) -> Tensor:
    """Map values to the normal quantiles of their ranks: a Gaussian copula. Ties share a rank.

    Only their order is left, so searches on any scale can be pooled, and outliers are tamed.
    """
    column = torch.tensor(values, dtype=torch.float64)
    ordered = column.sort().values
    ranks = torch.searchsorted(ordered, column) + torch.searchsorted(ordered, column, right=True)
    scores: Tensor = torch.special.ndtri(ranks.double() / (2 * len(column)))
    return scores


def _sobol(history: History, note: str | None = None) -> Proposal:
    engine = torch.quasirandom.SobolEngine(history.dimensions, scramble=True, seed=history.seed)
    return Proposal((2 * engine.draw(history.number + 1)[-1] - 1).tolist(), "sobol", note)
