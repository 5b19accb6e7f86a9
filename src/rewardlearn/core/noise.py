"""Features that mean nothing: a control for any claim that a reward found what matters."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from rewardlearn.core.features import FeatureSet
from rewardlearn.core.seeding import derive_seed, uniform_noise
from rewardlearn.core.task import Context, Trajectory
from rewardlearn.errors import check_range


class NoiseFeatures(FeatureSet[Context]):
    """Uniform noise from 0 to 1, fixed for each context and trajectory.

    Args:
        count: The number of features.
    """

    def __init__(self, count: int = 20) -> None:
        check_range("count", count, 1, 1000)
        self.names = tuple(f"noise {i}" for i in range(count))

    def __call__(self, context: Context, trajectories: Sequence[Trajectory]) -> ArrayLike:
        seeds = [derive_seed(context.id, repr(each)) for each in trajectories]
        return uniform_noise(seeds, len(self.names)).numpy()
