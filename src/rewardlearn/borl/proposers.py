"""Choose the next point to try, in the box from -1 to 1."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from rewardlearn.core.seeding import derive_seed, seeded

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
    """A ``point``, its ``origin``, and a ``note`` on anything that went wrong on the way."""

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
class GaussianProcess:
    """Noisy expected improvement under a Gaussian process, after ``initial`` Sobol points."""

    initial: int

    def __call__(self, history: History) -> Proposal:
        """Fall back on Sobol while all outcomes are equal, and where the fit fails."""
        known = {value for value in history.values if value is not None}
        if history.number < self.initial or len(known) < 2:
            return _sobol(history)
        # A failed trial counts as the worst so far, or the search would go back to it.
        values = [min(known) if value is None else value for value in history.values]
        try:
            with seeded(derive_seed(history.seed, history.number)), warnings.catch_warnings():
                warnings.simplefilter("ignore")  # about jitter and restarts, which BoTorch handles
                point = _best_candidate(history, torch.tensor(values, dtype=torch.float64))
        except Exception as error:  # BoTorch, GPyTorch and SciPy have no error type in common
            return _sobol(history, f"the GP fit failed: {type(error).__name__}: {error}"[:300])
        return Proposal(point.tolist(), "model")


def _sobol(history: History, note: str | None = None) -> Proposal:
    engine = torch.quasirandom.SobolEngine(history.dimensions, scramble=True, seed=history.seed)
    return Proposal((2 * engine.draw(history.number + 1)[-1] - 1).tolist(), "sobol", note)


@torch.enable_grad()
def _best_candidate(history: History, values: Tensor) -> Tensor:
    # BoTorch takes seconds to import, and only this needs it.
    from botorch.acquisition.logei import qLogNoisyExpectedImprovement
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.models.transforms import Normalize
    from botorch.optim import optimize_acqf
    from botorch.sampling import SobolQMCNormalSampler
    from gpytorch.mlls import ExactMarginalLogLikelihood

    points = values.new_tensor(history.points)
    bounds = values.new_tensor([[-1], [1]]).expand(2, history.dimensions)
    scaling = Normalize(history.dimensions, bounds=bounds)
    model = SingleTaskGP(points, values[:, None], input_transform=scaling)
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    improvement = qLogNoisyExpectedImprovement(
        model,
        points,
        sampler=SobolQMCNormalSampler(torch.Size([128])),
        X_pending=values.new_tensor(history.pending) if history.pending else None,
    )
    options = {"sample_around_best": True, "maxiter": 60}
    candidates: Tensor = optimize_acqf(
        improvement, bounds, q=1, num_restarts=4, raw_samples=128, options=options,
        retry_on_optimization_warning=False,
    )[0]  # fmt: skip
    return candidates[0].detach()
