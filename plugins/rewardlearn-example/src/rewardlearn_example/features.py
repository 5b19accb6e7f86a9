"""A feature set: named numbers for each trajectory."""

from collections.abc import Sequence

from rewardlearn import Context, FeatureSet, Trajectory


class Repetition(FeatureSet[Context]):
    """The share of a trajectory's actions that repeat an earlier one.

    Args:
        lags: How far back to look, with one feature for each. On the command line this is
            ``features.repetition.lags=[1,2]``.
    """

    def __init__(self, lags: Sequence[int] = (1, 2)) -> None:
        if not lags or min(lags) < 1:
            raise ValueError(f"lags must be positive, not {list(lags)}")
        self.lags = lags
        self.names = [f"repeats_after_{lag}" for lag in lags]

    def __call__(self, context: Context, trajectories: Sequence[Trajectory]) -> list[list[float]]:
        return [[_repeats(trajectory, lag) for lag in self.lags] for trajectory in trajectories]


def _repeats(trajectory: Trajectory, lag: int) -> float:
    same = sum(a == b for a, b in zip(trajectory, trajectory[lag:], strict=False))
    return float(same / max(len(trajectory), 1))
