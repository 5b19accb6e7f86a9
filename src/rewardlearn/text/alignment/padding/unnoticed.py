"""Find the actions that the verifier never notices, and that a fit has used as padding.

No verdict says what such an action means, so the fit gives it whichever words are left over. Those
are often the words that ask for it, and then it is used about as often as other actions. If they
are words such as "and then", it is used far more often, and a policy would learn to add it.
"""

import logging
import math
from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from rewardlearn.core.task import Trajectory

PADDING_COST = 20.0
"""What padding costs, in nats. That is more than it can gain by explaining a phrase."""

WITNESS_SHARE = 0.5
"""An action must be seen to make no difference in this share of the contexts."""

STANDARD_ERRORS = 2
"""Padding is used more often than any other action, by so many standard errors."""

log = logging.getLogger(__name__)


def padding_actions(
    favourites: Sequence[Trajectory],
    successes: Sequence[Sequence[Trajectory]],
    failures: Sequence[Sequence[Trajectory]],
) -> list[str]:
    """Name the unnoticed actions that clearly more ``favourites`` have than any other action.

    Args:
        favourites: Each context's success that the fit scores best.
        successes: Each context's known successes.
        failures: Each context's known failures.
    """
    uses = Counter(action for each in favourites for action in dict.fromkeys(each))
    suspects: list[Hashable] = []
    for action, count in uses.most_common():
        if not _is_unnoticed(action, successes, failures):
            most = count + STANDARD_ERRORS * math.sqrt(count)
            if padding := [str(each) for each in suspects if uses[each] > most]:
                log.info("The reward avoids %s, which the verifier ignores", ", ".join(padding))
            return padding
        suspects.append(action)
    return []


def count_padding(trajectories: Sequence[Trajectory], padding: Sequence[str]) -> NDArray[np.int64]:
    """Count the steps of each trajectory that are among the actions named in ``padding``."""
    return np.array([sum(str(step) in padding for step in each) for each in trajectories])


def _is_unnoticed(
    action: Hashable,
    successes: Sequence[Sequence[Trajectory]],
    failures: Sequence[Sequence[Trajectory]],
) -> bool:
    """Say whether trajectories that differ only by ``action`` always get the same verdict."""

    def without(trajectories: Sequence[Trajectory]) -> set[Trajectory]:
        return {tuple(step for step in each if step != action) for each in trajectories}

    witnesses = 0
    for accepted, rejected in zip(successes, failures, strict=True):
        bare = without(accepted)
        if not bare.isdisjoint(without(rejected)):
            return False
        witnesses += len(bare) < len(accepted)
    return witnesses >= WITNESS_SHARE * len(successes)
