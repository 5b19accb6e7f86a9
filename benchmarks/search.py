"""BoRL's search against random search on a noisy function of 18 dimensions, over 10 seeds."""

import random

from rewardlearn.borl.proposers import GaussianProcess, History, Point, Proposer, propose_at_random
from rewardlearn.reports.comparison import Estimate

DIMENSIONS, TRIALS, NOISE, SEEDS = 18, 40, 0.3, range(10)


def regret(proposer: Proposer, seed: int) -> float:
    """Search a bowl with a random centre, and give the true loss of the best point seen."""
    rng = random.Random(seed)
    centre = [rng.uniform(-0.8, 0.8) for _ in range(DIMENSIONS)]

    def loss(point: Point) -> float:
        return sum((x - c) ** 2 for x, c in zip(point, centre, strict=True))

    points, values = [], []
    for number in range(TRIALS):
        points.append(proposer(History(number, DIMENSIONS, points, values, [], seed)).point)
        values.append(rng.gauss(0, NOISE) - loss(points[-1]))
    return loss(points[values.index(max(values))])


def main() -> None:
    """Print each search's mean loss, and their paired difference."""
    gp = [regret(GaussianProcess(initial=10), seed) for seed in SEEDS]
    chance = [regret(propose_at_random, seed) for seed in SEEDS]
    gains = [b - a for a, b in zip(gp, chance, strict=True)]
    for name, values in {"gp": gp, "random": chance, "random - gp": gains}.items():
        estimate = Estimate.of(values)
        print(f"{name:<12} {estimate.mean:.2f} ± {estimate.margin:.2f}")
    print(f"gp wins on {sum(gain > 0 for gain in gains)} of {len(gains)} seeds")


if __name__ == "__main__":
    main()
