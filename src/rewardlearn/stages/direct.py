"""The stage that fits the reward directly to trusted labels."""

import logging

from rewardlearn.core.learning.contrastive import EPS, Contrasts, fit_contrastive
from rewardlearn.core.weighting import find_weighting
from rewardlearn.errors import InputError, check_range
from rewardlearn.runs.run import Run
from rewardlearn.runs.stage import Stage
from rewardlearn.settings.catalog import Catalog
from rewardlearn.settings.config import Config
from rewardlearn.settings.recipes import reward_optimizer_of

log = logging.getLogger(__name__)


class DirectFitStage(Stage):
    """Fit the reward to rank the sound successes of the trusted contexts above the lucky ones.

    The loss is that of the contrastive start, with the lucky successes in place of failures.
    A few labels are often fitted perfectly, and would then make the weights grow without end. So
    each weight has a normal prior, centred on its value at the start of this stage.

    Args:
        steps: The number of full-batch steps.
        lr: Their learning rate.
        spread: The prior's standard deviation.
    """

    def __init__(self, steps: int = 100, lr: float = 0.03, spread: float = 1.0) -> None:
        check_range("steps", steps, 0)
        check_range("lr", lr, 0)
        check_range("spread", spread, 1e-6)
        self.steps, self.lr, self.spread = steps, lr, spread

    def check(self, config: Config, catalog: Catalog) -> None:
        weighting = find_weighting(config.weighting)
        if weighting.is_linear or not weighting.uses_reward:
            raise InputError(
                "method=direct, which is the default under meta.trusted, does not go with "
                f"weighting={config.weighting}. Choose another weighting, or method=merl."
            )

    def uses_trusted_labels(self, config: Config) -> bool:
        return True

    def __call__(self, run: Run) -> None:
        labels, reward = run.trusted, run.model.reward
        if not (labels and reward):
            log.warning("meta.trusted is zero, so the direct fit has no labels and does nothing")
            return
        pairs = [
            (sound.features(), labels.lucky_buffer(sound.context, run.val.featurizer).features())
            for sound in labels.sound_buffers(run.val)
            if labels.lucky[sound.context.id]
        ]
        if not pairs:
            log.warning(
                "No trusted context has both a sound and a lucky success, so the direct fit has "
                "nothing to compare and leaves the reward as it is. Raise meta.trusted."
            )
            return
        log.info(
            "Fitting the reward directly to the labels. The settings of the meta step, such as "
            "meta.lr, apply only under method=merl."
        )
        optimizer = reward_optimizer_of(run.config, run.catalog, reward, self.lr, self.steps, EPS)
        pull = 1 / (2 * self.spread**2 * len(pairs))  # the loss is a mean over the contexts
        fit_contrastive(reward, Contrasts.of(pairs), self.steps, optimizer, pull)
