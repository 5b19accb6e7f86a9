"""The Gaussian processes that a search fits, built with BoTorch."""

import torch
from botorch.acquisition.logei import qLogNoisyExpectedImprovement
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.models.transforms import Normalize
from botorch.optim import optimize_acqf
from botorch.sampling import SobolQMCNormalSampler
from gpytorch.means import Mean
from gpytorch.mlls import ExactMarginalLogLikelihood
from gpytorch.priors import NormalPrior
from torch import Tensor, nn


class Prior:
    """A model of earlier searches, fitted to their ``[N, D]`` points and ``[N]`` scores."""

    def __init__(self, points: Tensor, scores: Tensor) -> None:
        model = _fit(points, scores).requires_grad_(False)
        self._points, self._units, self._kernel = points, (points + 1) / 2, model.covar_module
        noise = model.likelihood.noise * torch.eye(len(points))
        covariance = self._kernel(self._units).to_dense() + noise
        self._weights = torch.linalg.solve(covariance, scores - model.mean_module.constant)

    def __call__(self, units: Tensor) -> Tensor:
        """Give the expected score, less a constant, at ``[..., N, D]`` points of the unit cube."""
        expected: Tensor = self._kernel(units, self._units).to_dense() @ self._weights
        return expected

    def likeliest(self) -> Tensor:
        """Give the earlier points, most promising first."""
        return self._points[self(self._units).argsort(descending=True, stable=True)]


class _PriorMean(Mean):  # type: ignore[misc]
    """A prior's expectation, with a fitted ``trust``: the new outcomes can overrule it."""

    def __init__(self, prior: Prior) -> None:
        super().__init__()
        self._prior = prior
        self.offset, self.trust = nn.Parameter(torch.zeros(())), nn.Parameter(torch.ones(()))
        self.register_prior("trust_prior", NormalPrior(1.0, 0.5), "trust")

    def forward(self, units: Tensor) -> Tensor:
        return self.offset + self.trust * self._prior(units)


def _box(points: Tensor) -> Tensor:
    return points.new_tensor([[-1], [1]]).expand(2, points.shape[1])


@torch.enable_grad()
def _fit(points: Tensor, values: Tensor, prior: Prior | None = None) -> SingleTaskGP:
    scaling = Normalize(points.shape[1], bounds=_box(points))
    mean = prior and _PriorMean(prior)
    model = SingleTaskGP(points, values[:, None], input_transform=scaling, mean_module=mean)
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    return model


@torch.enable_grad()
def best_candidate(points: Tensor, values: Tensor, pending: Tensor, prior: Prior | None) -> Tensor:
    """Give the ``[D]`` point of the box with the greatest noisy expected improvement."""
    improvement = qLogNoisyExpectedImprovement(
        _fit(points, values, prior),
        points,
        sampler=SobolQMCNormalSampler(torch.Size([128])),
        X_pending=pending if len(pending) else None,
    )
    options = {"sample_around_best": True, "maxiter": 60}
    candidates: Tensor = optimize_acqf(
        improvement, _box(points), q=1, num_restarts=4, raw_samples=128, options=options,
        retry_on_optimization_warning=False,
    )[0]  # fmt: skip
    return candidates[0].detach()
