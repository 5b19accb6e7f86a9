"""The methods that search for a reward."""

from rewardlearn.methods import Method

BORL = Method(
    "Train on the top of each buffer, under a reward that Bayesian optimisation finds.",
    {"objective": "mapo", "weighting": "top", "contrastive": True},
    stages=("contrastive", "search", "train"),
)

RANDOM = Method(
    "The control for borl: the same budget, spent on random rewards.",
    {"stages": {"search": {"proposer": "random"}}},
    parent="borl",
)
