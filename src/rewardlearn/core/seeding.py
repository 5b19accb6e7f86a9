"""Random numbers that depend only on their purpose, and not on the rank or on earlier draws."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from rewardlearn.errors import TrainingError


def derive_seed(*parts: int | str) -> int:
    """Hash ``parts``, such as the run's seed, a purpose and a step, into a 63-bit seed.

    Example:
        >>> derive_seed(0, "shuffle", 7) == derive_seed(0, "shuffle", 7)
        True
        >>> derive_seed(0, "shuffle", 7) == derive_seed(0, "shuffle", 8)
        False
    """
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=8).digest()) >> 1


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed torch's generator for the length of a block, and put its state back afterwards."""
    gpus = [device] if device is not None and device.type == "cuda" else []
    with torch.random.fork_rng(devices=gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.cuda.default_generators[gpu.index].manual_seed(seed)
        yield


def uniform_noise(seeds: Sequence[int], count: int) -> Tensor:
    """Draw ``[len(seeds), count]`` numbers in (0, 1), each row from its own seed.

    This is SplitMix64 (Steele et al., 2014) for all rows at once: a generator for each context
    would cost more than the policy's forward pass.

    Example:
        >>> together, alone = uniform_noise([1, 2], count=3), uniform_noise([2], count=3)
        >>> torch.equal(together[1], alone[0])
        True
    """
    counters = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits = np.array(seeds, dtype=np.uint64)[:, None] + counters
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return torch.from_numpy(((bits >> np.uint64(12)) + 0.5) * 2.0**-52)


def draw_actions(log_prob: Tensor, noise: Tensor) -> Tensor:
    """Turn uniform noise into sampled actions. An action of probability zero is never chosen.

    Args:
        log_prob: ``[..., A]`` log-probabilities of the actions.
        noise: ``[..., K]`` numbers from `uniform_noise`.

    Returns:
        ``[..., K]`` actions.

    Example:
        >>> draw_actions(torch.tensor([0.25, 0.0, 0.75]).log(), torch.tensor([0.1, 0.3, 0.9]))
        tensor([0, 2, 2])
    """
    cumulative = log_prob.double().exp().cumsum(-1)
    if not cumulative[..., -1].isfinite().all():
        raise TrainingError("the policy's probabilities are not finite; try a lower learning rate")
    return torch.searchsorted(cumulative, noise.to(log_prob.device) * cumulative[..., -1:])
