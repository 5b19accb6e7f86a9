"""The built-in stages."""

import random

from rewardlearn.core.learning.contrastive import fit_contrastive, gather_contrasts
from rewardlearn.core.learning.estimators import choose_estimator
from rewardlearn.core.objectives import Objective
from rewardlearn.errors import InputError, check_range
from rewardlearn.runs.run import Run
from rewardlearn.runs.stage import Stage
from rewardlearn.settings.catalog import Catalog
from rewardlearn.settings.config import Config, Part
from rewardlearn.settings.recipes import objective_of, reward_optimizer_of


class ContrastiveStage(Stage):
    """Fit the reward to tell successes from failures, if ``contrastive`` is true.

    Args:
        steps: The full-batch steps.
        lr: Their learning rate.
        failures: The failures for each context.
        contexts: The most training contexts to use.
    """

    def __init__(
        self, steps: int = 200, lr: float = 0.03, failures: int = 30, contexts: int = 2000
    ) -> None:
        check_range("steps", steps, 0)
        check_range("lr", lr, 0)
        check_range("failures", failures, 1)
        check_range("contexts", contexts, 1)
        self.steps, self.lr, self.failures, self.contexts = steps, lr, failures, contexts

    def check(self, config: Config, catalog: Catalog) -> None:
        if config.contrastive and config.weighting == "none":
            raise InputError(
                "contrastive=true fits a reward that weighting=none ignores. "
                "Choose a weighting, or set contrastive=false."
            )
        if config.contrastive and config.weighting == "linear":
            raise InputError(
                "contrastive=true does not go with weighting=linear: its scores have an arbitrary "
                "offset, so weights could be negative. Set contrastive=false."
            )

    def __call__(self, run: Run) -> None:
        if not (run.config.contrastive and run.model.reward):
            return
        buffers = [buffer for buffer in run.train if buffer]
        buffers = random.Random(run.seed()).sample(buffers, min(self.contexts, len(buffers)))
        featurizer, seed = run.model.featurizer, run.seed("failures")
        contrasts = gather_contrasts(
            buffers, run.explorer, featurizer, self.failures, seed, run.ranks
        )
        # With the usual eps, rounding would move a weight that has no gradient, such as a bias.
        optimizer = reward_optimizer_of(
            run.config, run.catalog, run.model.reward, self.lr, self.steps, eps=1e-5
        )
        fit_contrastive(run.model.reward, contrasts, self.steps, optimizer)


class RestartStage(Stage):
    """Put the policy back to where it began, keeping the reward and the buffers."""

    def check(self, config: Config, catalog: Catalog) -> None:
        last = config.stages[config.method.stages[-1]]
        if catalog.lookup("stage", last.name) is type(self):
            raise InputError("method.stages ends in a restart, which would undo all training")

    def __call__(self, run: Run) -> None:
        run.model.policy.load_state_dict(run.initial_policy)


class TrainStage(Stage):
    """Update the policy and, under ``meta.enabled``, the reward.

    An argument that is left out is the run's setting of the same name.

    Args:
        steps: The policy updates.
        objective: The name of an objective, which is built with its default arguments.
        weighting: How the score enters the weights.
        meta_lr: The reward's learning rate. With zero, this stage takes no meta step.
        lr: The policy's learning rate.
        entropy: The coefficient of the entropy.
    """

    explores = True

    def __init__(
        self,
        steps: int | None = None,
        objective: str | None = None,
        weighting: str | None = None,
        meta_lr: float | None = None,
        lr: float | None = None,
        entropy: float | None = None,
    ) -> None:
        check_range("steps", steps or 0, 0)
        check_range("meta_lr", meta_lr or 0, 0)
        check_range("lr", lr or 0, 0)
        check_range("entropy", entropy or 0, 0)
        self.steps, self.objective, self.lr, self.entropy = steps, objective, lr, entropy
        self.weighting, self.meta_lr = weighting, meta_lr

    def check(self, config: Config, catalog: Catalog) -> None:
        objective = self._objective(config, catalog)
        if config.weighting == "none" and objective.weighting != "none":
            raise InputError(
                f"a stage has weighting={objective.weighting}, but under weighting=none the run "
                "has no reward"
            )
        if config.weighting == "none" and config.meta.enabled:
            raise InputError(
                "the meta step has no reward to learn under weighting=none. "
                "Choose a weighting, or a method without one."
            )
        if self._meta_lr(config, objective) and objective.weighting == "top":
            raise InputError(
                "weighting=top has no meta-gradient. Use method=borl or method=frozen."
            )
        if self._meta_lr(config, objective) and not objective.differentiable:
            raise InputError(
                f"the objective {self.objective or config.objective.name} has no meta-gradient. "
                "Use it with method=frozen."
            )

    def check_run(self, run: Run) -> None:
        choose_estimator(run.config.estimator, run.model.policy)
        if not run.task.has_verifier and not self._objective(run.config, run.catalog).uses_buffer:
            raise InputError("an objective that learns from fresh samples alone needs a verifier")
        is_relative = run.config.meta.enabled and run.config.meta.loss == "relative"
        may_grow = run.task.has_verifier and run.config.exploration.grow
        if is_relative and not may_grow and all(len(buffer) < 2 for buffer in run.val):
            raise InputError(
                "meta.loss=relative compares a context's successes, and no context of val has two. "
                "Add samples, or set meta.loss=log_prob."
            )

    def __call__(self, run: Run) -> None:
        # Lightning takes seconds to import, which a mistake in the config should not wait for.
        from rewardlearn.stages.fitting import fit

        objective = self._objective(run.config, run.catalog)
        steps = run.config.steps if self.steps is None else self.steps
        lr = run.config.optimizer.lr if self.lr is None else self.lr
        fit(run, objective, steps, lr, self._meta_lr(run.config, objective))

    def _objective(self, config: Config, catalog: Catalog) -> Objective:
        own = {"entropy": self.entropy, "weighting": self.weighting}
        own_objective = {"objective": Part(name=self.objective)} if self.objective else {}
        changes = {key: value for key, value in own.items() if value is not None} | own_objective
        return objective_of(config.model_copy(update=changes), catalog)

    def _meta_lr(self, config: Config, objective: Objective) -> float:
        if not config.meta.enabled or objective.weighting == "none":
            return 0.0
        return config.meta.lr if self.meta_lr is None else self.meta_lr
