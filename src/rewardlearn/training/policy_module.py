"""The LightningModule that trains a policy under a fixed reward."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import torch
from lightning.pytorch import LightningModule
from torch import Tensor
from torch.optim import Optimizer

from rewardlearn.core.batch import Batch, batch_features, make_batch
from rewardlearn.core.buffers import Buffer, Buffers, Discovery
from rewardlearn.core.evaluation import METRIC_NAMES, Evaluation, assess
from rewardlearn.core.exploration import discoveries
from rewardlearn.core.learning.estimators import Estimator
from rewardlearn.core.learning.parameters import FlatParameters, clip_to_norm, take_step
from rewardlearn.core.learning.passes import TrainingPass
from rewardlearn.core.objectives import Objective
from rewardlearn.core.ranking import TopFilter
from rewardlearn.core.task import Context
from rewardlearn.errors import TrainingError
from rewardlearn.runs.run import Run
from rewardlearn.training.datamodule import Sealed, Step
from rewardlearn.training.metrics import Means

PassT = TypeVar("PassT", bound=TrainingPass)

MAX_SKIPPED_IN_A_ROW = 10

log = logging.getLogger(__name__)


@dataclass
class Descent(Generic[PassT]):
    """What one update's batches came to.

    Attributes:
        gradient: The flat gradient of the loss, over all ranks; NaN if the loss is not finite.
        passes: This rank's pass over each batch.
        weights: The ``[N]`` weights in each, attached to the reward for a meta step.
        found: This rank's new successes.
        metrics: The totals and counts of each batch.
    """

    gradient: Tensor
    passes: list[PassT] = field(default_factory=list)
    weights: list[Tensor] = field(default_factory=list)
    found: list[Discovery] = field(default_factory=list)
    metrics: list[dict[str, tuple[Tensor, int]]] = field(default_factory=list)


class PolicyModule(LightningModule):
    """Minimises ``-sum_i w_i log p_i - tau * entropy``, with the weights of any objective.

    Gradients come from ``autograd.grad`` and are summed over the ranks here, not by DDP's hooks:
    a meta step has three gradients to reduce, and a rank may have no trajectory at all.
    """

    def __init__(self, run: Run, objective: Objective, steps: int, lr: float) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.run, self.objective, self.steps, self.lr = run, objective, steps, lr
        self.policy, self.reward, self.ranks = run.model.policy, run.model.reward, run.ranks
        self.top = None
        if objective.weighting == "top":
            self.top = TopFilter(run.model.host_scorer(), run.model.featurizer)
        self.train_metrics = Means("loss", "entropy")
        self.val_metrics = Means(*METRIC_NAMES)
        if run.ranks.is_first:
            self.train_metrics.add(run.progress.sums)

    def training_step(self, sealed: Sealed[Step]) -> None:
        self.update_policy(self.descend(sealed.content, TrainingPass), sealed.content)

    def descend(self, step: Step, kind: type[PassT]) -> Descent[PassT]:
        """Explore, weigh the step's trajectories under the reward, and find the gradient."""
        descent = Descent[PassT](FlatParameters(self.policy).zeros())
        if not self.objective.samples:
            descent.found += self.discover(self.shortlists(step.explored_train), step)
        for i, buffers in enumerate(step.train):
            batch, features, found = self.collect(buffers, step)
            seed = self.run.seed(
                "dropout", step.number, self.ranks.rank + i * self.ranks.world_size
            )
            forward = kind(self.policy, batch, seed, alone=len(step.train) == 1)
            with torch.set_grad_enabled(isinstance(forward, Estimator)):
                weight = self.objective(forward.log_prob, self.run.model.score(features), batch)
            entropy_weight = self.objective.entropy_weight(forward.log_prob, batch)
            loss = -(weight.detach() @ forward.log_prob + entropy_weight @ forward.entropy)
            entropy = batch.groups.share(torch.ones_like(forward.entropy)) @ forward.entropy

            weight = weight / step.size
            bonus = entropy_weight / step.size if self.objective.entropy else None
            descent.gradient += forward.gradient(weight, bonus) + 0 * loss
            descent.passes.append(forward)
            descent.weights.append(weight)
            descent.found += found
            descent.metrics.append(
                {"loss": (loss, len(buffers)), "entropy": (entropy, batch.groups.count)}
            )
        descent.gradient = self.ranks.sum(descent.gradient)
        return descent

    def collect(
        self, buffers: Sequence[Buffer], step: Step
    ) -> tuple[Batch, Tensor, list[Discovery]]:
        """Draw the objective's samples, and return the batch, its features and new successes."""
        seed = self.run.seed("explore", step.number)
        selections = self.run.explorer.select(self.shortlists(buffers), self.objective, seed)
        found = discoveries(selections)
        if self.top:
            selections = list(map(self.top.demote, selections))
        features = batch_features(selections, self.run.model.featurizer)
        return make_batch(selections, self.policy), features, found

    def shortlists(self, buffers: Sequence[Buffer]) -> Sequence[Buffer]:
        """Under ``weighting=top``, leave out the successes that the reward outranks."""
        return [self.top.shortlist(each) for each in buffers] if self.top else buffers

    def discover(self, buffers: Sequence[Buffer], step: Step) -> list[Discovery]:
        """Sample for new successes, unless the buffers are to stay fixed."""
        exploration, seed = self.run.config.exploration, self.run.seed("explore", step.number)
        count = exploration.samples if exploration.grow else 0
        return self.run.explorer.discover(buffers, count, seed) if count else []

    def remember(self, buffers: Buffers, found: list[Discovery]) -> None:
        """Add every rank's new successes to ``buffers``, unless those are to stay fixed."""
        if self.run.config.exploration.grow:
            buffers.admit(self.ranks.gather(found))

    def update_policy(self, descent: Descent[PassT], step: Step) -> None:
        """Clip, take a step at the scheduled learning rate, and keep what was found."""
        settings, optimizer = self.run.config.optimizer, self.trainer.optimizers[0]
        remaining = 1 - step.number / self.steps
        scale = min(1, remaining / settings.decay) if settings.decay else 1
        optimizer.param_groups[0]["lr"] = self.lr * scale
        if self.is_usable(descent.gradient, "policy", step):
            take_step(optimizer, self.policy, clip_to_norm(descent.gradient, settings.clip_norm))
            for sums in descent.metrics:
                self.train_metrics.add(sums)
        self.remember(self.run.train, self.top.admit(descent.found) if self.top else descent.found)

    def is_usable(self, gradient: Tensor, part: str, step: Step) -> bool:
        """Count a ``gradient`` that is not finite, and give up if there are too many in a row."""
        progress = self.run.progress
        if gradient.norm().isfinite():
            progress.skipped_in_a_row.pop(part, None)
            return True
        for counts in (progress.skipped, progress.skipped_in_a_row):
            counts[part] = counts.get(part, 0) + 1
        where = f"at step {step.number} of stage {self.run.stage}"
        what = "the meta-gradient" if part == "reward" else "the policy's loss or gradient"
        if progress.skipped_in_a_row[part] >= MAX_SKIPPED_IN_A_ROW:
            raise TrainingError(
                f"{what} was not finite {MAX_SKIPPED_IN_A_ROW} times in a row, last {where}. No "
                "such update was made or saved. Try a lower learning rate, and check the "
                f"{type(getattr(self, part)).__name__} on the data."
            )
        if progress.skipped[part] == 1:
            log.warning("Skipping an update: %s is not finite %s. More are counted.", what, where)
        return False

    def validation_step(self, sealed: Sealed[Sequence[Context]]) -> None:
        task, beam = self.run.task, self.run.config.evaluation.beam
        evaluation = Evaluation(task, assess([self.policy], task, sealed.content, beam))
        self.val_metrics.add(evaluation.sums())

    def make_optimizers(self) -> list[Optimizer]:
        """Make the optimizers of a stage that has just begun; the policy's comes first."""
        settings, parameters = self.run.config.optimizer, FlatParameters(self.policy).named.values()
        decay = settings.weight_decay
        return [torch.optim.AdamW(parameters, self.lr, weight_decay=decay, fused=True)]

    def configure_optimizers(self) -> list[Optimizer]:
        optimizers = self.make_optimizers()
        for optimizer, state in zip(optimizers, self.run.progress.optimizers, strict=False):
            optimizer.load_state_dict(state)
        return optimizers
