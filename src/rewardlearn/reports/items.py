"""Compare two methods item by item, on the test contexts that both predicted."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import mean

from scipy import stats

from rewardlearn.reports.comparison import Estimate, Pair

VERDICTS = {"test accuracy": "correct", "test gold_match": "matches_gold"}
"""Each metric that is a share of the items, with the field of a prediction that it counts."""


@dataclass(frozen=True)
class ItemTest:
    """The ``difference`` over ``items``, of which an arm does ``better`` or ``worse`` on some."""

    items: int
    better: int
    worse: int
    difference: Estimate

    @property
    def p_value(self) -> float:
        """The two-sided sign test's p-value. With one seed, that is McNemar's exact test."""
        differing = self.better + self.worse
        return float(stats.binomtest(self.better, differing).pvalue) if differing else 1.0


def compare_items(pair: Pair, metric: str) -> ItemTest | None:
    """Test one of `VERDICTS`, or return None if the runs have not stored it for each item.

    An item that several seeds share counts once, with its mean difference, because its
    predictions under those seeds are not independent.
    """
    differences: dict[tuple[str, str], list[int]] = defaultdict(list)
    for seed in pair.seeds:
        for ours, theirs in pair.predictions(seed):
            one, other = (getattr(each, VERDICTS[metric]) for each in (ours, theirs))
            if one is not None and other is not None:
                differences[ours.id, ours.context].append(one - other)
    means = [float(mean(each)) for each in differences.values()]
    if not means:
        return None
    better, worse = sum(each > 0 for each in means), sum(each < 0 for each in means)
    return ItemTest(len(means), better, worse, Estimate.of(means))
