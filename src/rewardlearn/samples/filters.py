"""Choose the best-scored successes for a training set, as ``--top`` and ``--keep`` ask."""

import math
from collections.abc import Sequence

import numpy as np

from rewardlearn.errors import InputError, check_range


def check_filters(top: int | None, keep: float | None) -> None:
    """Refuse filters that could keep nothing."""
    check_range("top", 1 if top is None else top, 1)
    if keep is not None and not 0 < keep <= 1:
        raise InputError(f"keep is a share above 0 and up to 1, not {keep}")


def passing(scores: Sequence[np.ndarray], top: int | None, keep: float | None) -> list[np.ndarray]:
    """Return the positions among each prompt's ``scores`` that pass both filters.

    ``top`` keeps so many of each prompt, and ``keep`` then keeps that share of all that are left. A
    tie goes to the earlier.

    Example:
        >>> passing([np.array([1, 3, 2]), np.array([0])], top=2, keep=None)
        [array([1, 2]), array([0])]
    """
    chosen = [np.sort(np.argsort(-each, kind="stable")[:top]) for each in scores]
    if keep is None or not chosen:
        return chosen
    left = np.concatenate([each[positions] for each, positions in zip(scores, chosen, strict=True)])
    passes = np.zeros(len(left), bool)
    passes[np.argsort(-left, kind="stable")[: math.ceil(round(keep * len(left), 6))]] = True
    masks = np.split(passes, np.cumsum(list(map(len, chosen)))[:-1])
    return [positions[mask] for positions, mask in zip(chosen, masks, strict=True)]
