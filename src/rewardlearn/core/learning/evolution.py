"""Estimate a gradient from a function's values, by evolution strategies (Salimans et al., 2017)."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor


def es_gradient(
    measure: Callable[[Tensor], Sequence[float]],
    centre: Tensor,
    sigma: float,
    pairs: int,
    seed: int,
) -> Tensor:
    """Estimate the gradient of ``E[f(centre + sigma * noise)]`` from antithetic pairs.

    The directions are orthogonal, as far as the dimension allows, which lowers the variance
    (Choromanski et al., 2018).

    Args:
        measure: Maps ``[2 * pairs, D]`` points to their values of ``f``.
        centre: ``[D]`` the point at which to estimate the gradient.
        sigma: The perturbations' standard deviation in each coordinate.
        pairs: The number of directions, each of which is tried forwards and backwards.
        seed: Fixes the random directions.

    Returns:
        ``[D]`` the direction in which ``f`` rises.
    """
    size, generator = len(centre), torch.Generator().manual_seed(seed)
    blocks = [
        torch.linalg.qr(torch.randn(size, min(size, pairs - done), generator=generator)).Q.T
        for done in range(0, pairs, size)
    ]
    noise: Tensor = (torch.cat(blocks) * size**0.5).to(centre)
    values = measure(centre + sigma * torch.cat([noise, -noise]))
    ahead, behind = torch.tensor(values, dtype=torch.float64).chunk(2)
    return (ahead - behind).to(centre) @ noise / (2 * sigma * pairs)
