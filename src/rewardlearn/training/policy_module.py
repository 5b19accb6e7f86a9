"""The LightningModule that trains a policy under a fixed reward."""

import math
from collections.abc import Sequence

import torch
from lightning.pytorch import LightningModule
from torch import Tensor, nn
from torch.optim import Optimizer

from rewardlearn.core.batch import Batch, batch_features, make_batch
from rewardlearn.core.buffers import Buffers, Discovery
from rewardlearn.core.estimators import TrainingPass
from rewardlearn.core.exploration import discoveries
from rewardlearn.core.objectives import Objective
from rewardlearn.core.parameters import FlatParameters, clip_to_norm
from rewardlearn.core.ranking import TopFilter
from rewardlearn.core.ranks import Ranks
from rewardlearn.core.task import Context
from rewardlearn.errors import TrainingError
from rewardlearn.runs.evaluation import Evaluation, predict
from rewardlearn.runs.run import Run
from rewardlearn.training.datamodule import Sealed, Step
from rewardlearn.training.metrics import Ratio


class PolicyModule(LightningModule):
    """Minimises ``-sum_i w_i log p_i - tau * entropy``, with the weights of any objective.

    Gradients come from ``autograd.grad`` and are summed over the ranks here, not by DDP's hooks:
    a meta step has three gradients to reduce, and a rank may have no trajectory at all.
    """

    def __init__(self, run: Run, objective: Objective, steps: int, lr: float) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.run, self.objective, self.steps, self.lr = run, objective, steps, lr
        self.policy, self.reward = run.model.policy, run.model.reward
        self.top = None
        if objective.weighting == "top":
            self.top = TopFilter(run.model.score, run.model.featurizer)
        self.train_metrics = nn.ModuleDict({"loss": Ratio(), "entropy": Ratio()})
        self.val_metrics = nn.ModuleDict({"accuracy": Ratio(), "gold_match": Ratio()})

    @property
    def ranks(self) -> Ranks:
        """This process's place among the ranks."""
        return Ranks(self.trainer.global_rank, self.trainer.world_size)

    def training_step(self, sealed: Sealed[Step]) -> None:
        step = sealed.content
        batch, features, found = self.collect(step)
        forward = TrainingPass(self.policy, batch, self.dropout_seed(step))
        with torch.no_grad():
            weight = self.weigh(forward, batch, features, step)
        self.update_policy(self.policy_gradient(forward, batch, weight, step), step)
        self.remember(self.run.train, found)

    def collect(self, step: Step) -> tuple[Batch, Tensor, list[Discovery]]:
        """Sample the policy, and return the batch, its features and any new successes."""
        explorer, exploration = self.run.explorer, self.run.config.exploration
        seed = self.run.seed("explore", step.number)
        buffers = [self.top.shortlist(each) for each in step.train] if self.top else step.train
        selections = explorer.select(buffers, self.objective, seed)
        if self.objective.samples or not exploration.grow:
            found = discoveries(selections)
        else:
            found = explorer.discover(buffers, exploration.samples, seed)
        if self.top:
            selections, found = list(map(self.top.demote, selections)), self.top.admit(found)
        features = batch_features(selections, self.run.model.featurizer)
        return make_batch(selections, self.device), features, found

    def dropout_seed(self, step: Step) -> int:
        """Seed the training pass."""
        return self.run.seed("dropout", step.number, self.global_rank)

    def weigh(self, forward: TrainingPass, batch: Batch, features: Tensor, step: Step) -> Tensor:
        """Return the ``[N]`` weights, divided by the number of contexts on all ranks."""
        return self.objective(forward.log_prob, self.run.model.score(features), batch) / step.size

    def policy_gradient(
        self, forward: TrainingPass, batch: Batch, weight: Tensor, step: Step
    ) -> Tensor:
        """Return the flat gradient of the loss, summed over the ranks."""
        entropy_weight = self.objective.entropy_weight(forward.log_prob, batch) / step.size
        with torch.no_grad():
            entropy = forward.output.entropy
            loss = -(weight @ forward.log_prob + entropy_weight @ entropy) * step.size
            share = batch.groups.share(torch.ones_like(entropy))
            self.train_metrics["loss"].update(loss, len(step.train))  # type: ignore[operator]
            self.train_metrics["entropy"].update(share @ entropy, batch.groups.count)  # type: ignore[operator]
        return self.ranks.sum(forward.gradient(weight, entropy_weight))

    def update_policy(self, gradient: Tensor, step: Step) -> None:
        """Clip, and take a step at the scheduled learning rate."""
        settings, optimizer = self.run.config.optimizer, self.trainer.optimizers[0]
        remaining = 1 - step.number / self.steps
        scale = min(1, remaining / settings.decay) if settings.decay else 1
        optimizer.param_groups[0]["lr"] = self.lr * scale
        self.descend(optimizer, self.policy, clip_to_norm(gradient, settings.clip_norm), step)

    def descend(
        self, optimizer: Optimizer, module: nn.Module, gradient: Tensor, step: Step
    ) -> None:
        """Step ``optimizer`` along a flat gradient of ``module``, unless that is not finite."""
        if not gradient.sum().isfinite():
            raise TrainingError(
                f"the gradient of {type(module).__name__} is not finite at step {step.number} of "
                f"stage {self.run.stage}. The last checkpoint is intact; try a lower learning rate."
            )
        FlatParameters(module).set_gradient(gradient)
        optimizer.step()
        optimizer.zero_grad()

    def remember(self, buffers: Buffers, found: list[Discovery]) -> None:
        """Add every rank's new successes to ``buffers``, unless those are to stay fixed."""
        if self.run.config.exploration.grow:
            buffers.admit(self.ranks.gather(found))

    def validation_step(self, sealed: Sealed[Sequence[Context]]) -> None:
        task, beam = self.run.task, self.run.config.evaluation.beam
        evaluation = Evaluation(task, predict([self.policy], task, sealed.content, beam))
        for name, score in [("accuracy", evaluation.score), ("gold_match", evaluation.gold_score)]:
            self.val_metrics[name].update(score.correct, score.total)  # type: ignore[operator]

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


def drain(metrics: nn.ModuleDict) -> dict[str, float]:
    """Compute and reset ``metrics``, leaving out those that counted nothing."""
    values = {}
    for name, metric in metrics.items():
        assert isinstance(metric, Ratio)
        if not math.isnan(value := metric.compute().item()):
            values[name] = value
        metric.reset()
    return values
