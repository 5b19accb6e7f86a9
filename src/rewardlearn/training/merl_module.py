"""The LightningModule that learns the reward while it trains the policy."""

import math

from torch.optim import Optimizer

from rewardlearn.core.batch import Batch, Selection, make_batch
from rewardlearn.core.learning.estimators import choose_estimator
from rewardlearn.core.learning.parameters import FlatParameters, take_step
from rewardlearn.core.objectives import Objective
from rewardlearn.core.rewards import Reward
from rewardlearn.runs.run import Run
from rewardlearn.settings.recipes import look_ahead_of, reward_optimizer_of
from rewardlearn.training.datamodule import Sealed, Step
from rewardlearn.training.policy_module import PolicyModule


class MeRLModule(PolicyModule):
    """Meta reward learning: Algorithm 1 of Agarwal et al. (2019)."""

    reward: Reward

    def __init__(
        self, run: Run, objective: Objective, steps: int, lr: float, meta_lr: float
    ) -> None:
        super().__init__(run, objective, steps, lr)
        config = run.config
        self.meta_lr, self.estimator = meta_lr, choose_estimator(config.estimator, self.policy)
        self.look_ahead = look_ahead_of(config)

    def training_step(self, sealed: Sealed[Step]) -> None:
        step = sealed.content
        if step.number % self.run.config.meta.every:
            super().training_step(sealed)
            return

        # Explore, and weigh the training trajectories under the current reward.
        descent = self.descend(step, self.estimator)

        # Look one step ahead, and follow each trajectory's influence back to the reward.
        validation = self.collect_validation(step)
        direction = self.look_ahead.direction(self.policy, descent.gradient, validation, self.ranks)
        harms = [-forward.slope(direction) for forward in descent.passes]
        gradient = self.ranks.sum(FlatParameters(self.reward).gradient(descent.weights, harms))

        # Both updates come last, because the influence is taken at the old parameters.
        self.update_policy(descent, step)
        if self.is_usable(gradient, "reward", step):
            take_step(self.trainer.optimizers[1], self.reward, gradient)

    def collect_validation(self, step: Step) -> Batch:
        """Explore the step's validation contexts, and batch those that have a success."""
        self.remember(self.run.val, self.discover(step.explored_val, step))
        return make_batch([Selection(buffer) for buffer in step.val], self.policy)

    def make_optimizers(self) -> list[Optimizer]:
        config, catalog = self.run.config, self.run.catalog
        updates = math.ceil(self.steps / config.meta.every)
        own = reward_optimizer_of(config, catalog, self.reward, self.meta_lr, updates)
        return [*super().make_optimizers(), own]
