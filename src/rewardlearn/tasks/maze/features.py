"""The maze's features, which compare counts of words with counts of moves (appendix A.6.1)."""

from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rewardlearn.core.features import FeatureSet
from rewardlearn.core.task import Trajectory
from rewardlearn.tasks.maze.instruction import WORDS, Instruction
from rewardlearn.tasks.maze.world import ARROWS

SINGLE_NAMES = tuple(f"{word} {arrow}" for word, arrow in product(WORDS, ARROWS))
PAIR_NAMES = tuple(f"{a} {b} {c}{d}" for a, b, c, d in product(WORDS, WORDS, ARROWS, ARROWS))


class CountFeatures(FeatureSet[Instruction]):
    """Whether a word, or a pair of words, is as frequent as a move, or a pair of moves.

    There are 16 + 256 of them, and counts of zero do not match. Every word is compared with
    every move, so the features know nothing of what a word means.
    """

    names = SINGLE_NAMES + PAIR_NAMES

    def __call__(self, context: Instruction, trajectories: Sequence[Trajectory]) -> ArrayLike:
        words = _counts(context.words)[None, :, None]
        moves = np.stack([_counts(walk) for walk in trajectories])[:, None, :]
        equal = (words == moves) & (words > 0)
        singles, pairs = equal[:, :4, :4], equal[:, 4:, 4:]
        return np.hstack([singles.reshape(len(equal), -1), pairs.reshape(len(equal), -1)])


def _counts(symbols: Sequence[int]) -> NDArray[np.int64]:
    """Count each of the 4 symbols, then each of the 16 pairs of neighbours."""
    pairs = [4 + 4 * first + second for first, second in pairwise(symbols)]
    return np.bincount(np.array([*symbols, *pairs], np.int64), minlength=20)
