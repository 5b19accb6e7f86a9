"""Build the objective, the look-ahead and the reward's optimizer that a config describes."""

from torch.optim import Optimizer

from rewardlearn.core.learning.meta_gradient import LookAhead
from rewardlearn.core.learning.parameters import FlatParameters
from rewardlearn.core.objectives import LengthNormalised, Objective
from rewardlearn.core.rewards import Reward
from rewardlearn.settings.catalog import Catalog
from rewardlearn.settings.config import Config


def objective_of(config: Config, catalog: Catalog) -> Objective:
    """Build the objective under the config's weighting, entropy and length normalisation."""
    objective: Objective = catalog.build("objective", config.objective)
    objective = objective.under(config.weighting, config.entropy)
    return LengthNormalised(objective) if config.length_normalised else objective


def look_ahead_of(config: Config) -> LookAhead:
    """Return the imagined update after which a meta step measures the validation loss."""
    meta, clip_norm = config.meta, config.optimizer.clip_norm
    return LookAhead(meta.lookahead_lr, clip_norm, meta.loss, config.length_normalised)


def reward_optimizer_of(
    config: Config, catalog: Catalog, reward: Reward, lr: float, steps: int, eps: float = 1e-8
) -> Optimizer:
    """Make an optimizer for ``steps`` steps, which ignores gradients well below ``eps``."""
    params = list(FlatParameters(reward).named.values())
    optimizer: Optimizer = catalog.build(
        "reward_optimizer", config.reward_optimizer, params=params, lr=lr, steps=steps, eps=eps
    )
    return optimizer
