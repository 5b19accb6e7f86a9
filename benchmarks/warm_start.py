"""Count the trials that a cold and a warm-started search need, on a family of test functions.

Each member is one bowl of 6 dimensions, with its centre shifted and its values rescaled by up to a
thousand either way. The warm search is given 30 random trials on each of three other members.
"""

import math
import random
from collections.abc import Callable

from rewardlearn.borl.proposers import GaussianProcess, History, Observations, Point, Proposer
from rewardlearn.reports.comparison import Estimate

DIMENSIONS, SHIFT, NOISE, SEEDS = 6, 0.15, 0.05, range(10)
NEAR, MOST_TRIALS = 0.45, 40
"""A search ends on trying a point this near to the centre: a random one is, once in 1,500."""


def member(centre: Point, rng: random.Random) -> tuple[Point, Callable[[Point], float]]:
    """Draw a noisy function of the family, and give it with its own centre."""
    own = [x + rng.gauss(0, SHIFT) for x in centre]
    scale, offset = 10 ** rng.uniform(-3, 3), rng.uniform(-100, 100)
    return own, lambda point: offset + scale * (rng.gauss(0, NOISE) - math.dist(point, own) ** 2)


def trials_needed(propose: Proposer, centre: Point, seed: int) -> int:
    """Search the seed's new member until a trial is near its centre."""
    own, function = member(centre, random.Random(f"new {seed}"))
    points, values = [], []
    while len(points) < MOST_TRIALS and not (points and math.dist(points[-1], own) < NEAR):
        points.append(propose(History(len(points), DIMENSIONS, points, values, [], seed)).point)
        values.append(function(points[-1]))
    return len(points)


def main() -> None:
    """Print each search's mean count, and the paired difference."""
    counts: dict[str, list[int]] = {"cold": [], "warm": []}
    for seed in SEEDS:
        rng, earlier = random.Random(seed), []
        centre = [rng.uniform(-0.6, 0.6) for _ in range(DIMENSIONS)]
        for _ in range(3):
            points = [[rng.uniform(-1, 1) for _ in centre] for _ in range(30)]
            earlier.append(Observations(points, list(map(member(centre, rng)[1], points))))
        # Both turn to their model after four trials, so that only what they know differs.
        for name, known in {"cold": [], "warm": earlier}.items():
            counts[name].append(trials_needed(GaussianProcess(4, earlier=known), centre, seed))
    counts["cold - warm"] = [a - b for a, b in zip(counts["cold"], counts["warm"], strict=True)]
    for name, values in counts.items():
        estimate = Estimate.of(values)
        print(f"{name:<12} {estimate.mean:.1f} ± {estimate.margin:.1f}   {values}")


if __name__ == "__main__":
    main()
