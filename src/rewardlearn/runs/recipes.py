"""Build the objective and the look-ahead that a config describes."""

from rewardlearn.core.meta_gradient import LookAhead
from rewardlearn.core.objectives import LengthNormalised, Objective
from rewardlearn.runs.catalog import Catalog
from rewardlearn.runs.config import Config


def objective_of(config: Config, catalog: Catalog) -> Objective:
    """Give the objective under the config's weighting, entropy and length normalisation."""
    objective: Objective = catalog.build("objective", config.objective)
    objective = objective.under(config.weighting, config.entropy)
    return LengthNormalised(objective) if config.length_normalised else objective


def look_ahead_of(config: Config) -> LookAhead:
    """Give the imagined step of a meta step."""
    meta, clip_norm = config.meta, config.optimizer.clip_norm
    return LookAhead(meta.lookahead_lr, clip_norm, meta.loss, config.length_normalised)
