"""Time a MeRL step beside a plain step, and beside the same step in higher and in torchopt.

    pip install -e ".[benchmarks]"
    OMP_NUM_THREADS=1 python benchmarks/step.py [--wtq PATH] [--accelerator cuda]

All variants run the product's own module, in one process, in turns, on the same batches. They
differ only in how they get the reward's gradient, and the cosine shows that they get the same one.
"""

import argparse
import logging
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import higher
import torch
import torchopt
from lightning.pytorch import Trainer
from torch import Tensor, nn
from torch.func import functional_call

from rewardlearn import PositionwisePolicy
from rewardlearn.core.learning.kernels import twice_differentiable
from rewardlearn.core.learning.parameters import FlatParameters, clip_to_norm
from rewardlearn.core.rewards import checked_scores
from rewardlearn.core.seeding import seeded
from rewardlearn.launch.cluster import RankInfo
from rewardlearn.pipeline import plan
from rewardlearn.runs.opening import opened
from rewardlearn.runs.run import Run
from rewardlearn.settings.catalog import Catalog
from rewardlearn.stages.fitting import build_datamodule, build_module
from rewardlearn.tasks.maze.instruction import MAX_MOVES, Instruction
from rewardlearn.training.batches import OpaqueBatch, Step
from rewardlearn.training.merl_module import MeRLModule
from rewardlearn.training.policy_module import PolicyModule, Update

ROUNDS, WARM_UP = 25, 3


class Transformer(PositionwisePolicy[Instruction]):
    """Two encoder and two decoder layers of 64 units, for the maze."""

    def __init__(self) -> None:
        super().__init__()
        self.words, self.positions = nn.Embedding(5, 64), nn.Embedding(MAX_MOVES, 64)
        self.layers = nn.Transformer(64, 4, 2, 2, 256, dropout=0.0, batch_first=True)
        self.layers.encoder.use_nested_tensor = False
        self.output = nn.Linear(64, 4)

    def logits(self, contexts: Sequence[Instruction]) -> Tensor:
        """Pad each instruction with a fifth word."""
        moves = contexts[0].max_moves
        words = [[*each.words, *[4] * (moves - len(each.words))] for each in contexts]
        positions = self.positions.weight[:moves].expand(len(contexts), -1, -1)
        source = self.words(torch.tensor(words, device=self.device)) + positions
        return self.output(self.layers(source, positions))


class Unrolled(MeRLModule):
    """The step as such libraries have it: backpropagate through a differentiable update."""

    def training_step(self, opaque: OpaqueBatch[Step]) -> None:
        """Reuse the inner gradient for the real update, so that none is computed twice."""
        step, data = opaque.content, self.data
        to_explore = [] if self.objective.samples else step.to_explore
        found = data.explore(self.policy, to_explore, step.number)
        batch, features, sampled = self.collect(step.batches[0], step)
        validation = self.collect_validation(step)
        inputs, held = (
            self.policy.collate(b.contexts, b.trajectories) for b in (batch, validation)
        )

        def loss_of(output: Any) -> Tensor:
            log_prob = output.log_prob.detach()
            weight = self.objective(log_prob, checked_scores(self.reward, features), batch)
            total = weight @ output.log_prob
            if self.objective.entropy:
                total = total + self.objective.entropy_weight(log_prob, batch) @ output.entropy
            return -total / step.size

        with twice_differentiable(), seeded(data.seed_for("dropout", step.number, 0), self.device):
            log_prob = self.unroll(inputs, loss_of, held)
            loss = self.look_ahead.validation_loss(log_prob, validation)
            loss = loss / validation.groups.count
            gradient = FlatParameters(self.reward).gradient([loss], [torch.ones_like(loss)])
        self.update_policy(step, Update(self.gradient, found=found + sampled))
        self.update_reward(step, gradient)

    def clip(self, gradients: Sequence[Tensor | None]) -> list[Tensor]:
        """Keep the gradient, and clip it differentiably."""
        flat = FlatParameters(self.policy)
        pairs = zip(gradients, flat.named.values(), strict=True)
        joined = torch.cat([(torch.zeros_like(p) if g is None else g).flatten() for g, p in pairs])
        self.gradient = joined.detach()
        return list(flat.split(clip_to_norm(joined, self.look_ahead.clip_norm)).values())

    def unroll(self, inputs: Any, loss_of: Callable[[Any], Tensor], held: Any) -> Tensor:
        """Give the log-probabilities of ``held`` after a step of SGD on ``inputs``."""
        raise NotImplementedError


class WithHigher(Unrolled):
    """Grefenstette et al. (2019)."""

    def unroll(self, inputs: Any, loss_of: Callable[[Any], Tensor], held: Any) -> Tensor:
        """Use a patched copy of the policy."""
        sgd = torch.optim.SGD(self.policy.parameters(), self.look_ahead.lr)
        with higher.innerloop_ctx(self.policy, sgd) as (policy, optimizer):
            optimizer.step(loss_of(policy(inputs)), grad_callback=self.clip)
            return policy.eval()(held).log_prob


class WithTorchOpt(Unrolled):
    """Ren et al. (2023)."""

    def unroll(self, inputs: Any, loss_of: Callable[[Any], Tensor], held: Any) -> Tensor:
        """Use the functional interface."""
        named, sgd = dict(self.policy.named_parameters()), torchopt.sgd(self.look_ahead.lr)
        values, loss = list(named.values()), loss_of(self.policy(inputs))
        gradients = torch.autograd.grad(loss, values, create_graph=True, allow_unused=True)
        updates, _ = sgd.update(self.clip(gradients), sgd.init(values), inplace=False)
        ahead = dict(
            zip(named, torchopt.apply_updates(values, updates, inplace=False), strict=True)
        )
        try:
            return functional_call(self.policy.eval(), ahead, (held,)).log_prob
        finally:
            self.policy.train()


def variants(run: Run) -> dict[str, PolicyModule]:
    """Build each module with a learning rate of zero, so that all see the same weights."""
    config = run.config
    zero_lr = config.optimizer.model_copy(update={"lr": 0.0})

    def build(kind: type[MeRLModule], estimator: str, *, enabled: bool = True) -> PolicyModule:
        meta = config.meta.model_copy(update={"lr": 0.0, "enabled": enabled})
        changes = {"optimizer": zero_lr, "meta": meta, "estimator": estimator}
        module = build_module(run, config.model_copy(update=changes), kind)
        # A fit of one step attaches the module to a real Trainer, whose optimizers it then uses.
        accelerator, data = run.model.policy.device.type, build_datamodule(run, config)
        trainer = Trainer(
            accelerator=accelerator, devices=1, max_steps=1, limit_val_batches=0, barebones=True
        )
        trainer.fit(module.train(), datamodule=data)
        return module.to(accelerator)

    modules = {"plain": build(MeRLModule, "auto", enabled=False)}
    kinds = {
        **({"forward": MeRLModule} if config.trainer.accelerator == "cpu" else {}),
        "central": MeRLModule,
        "exact": MeRLModule,
        "higher": WithHigher,
        "torchopt": WithTorchOpt,
    }
    for name, kind in kinds.items():
        modules[name] = build(kind, name if kind is MeRLModule else "auto")
    return modules


def peak_megabytes(module: PolicyModule, step: OpaqueBatch[Step]) -> float:
    """Measure the most that tensors take during a step, beyond what they took before it."""
    activities = [torch.profiler.ProfilerActivity.CPU]
    with torch.profiler.profile(activities=activities, profile_memory=True) as profile:
        module.training_step(step)
    events = [e for e in profile.profiler.kineto_results.events() if e.name() == "[memory]"]
    return max(accumulate(e.nbytes() for e in sorted(events, key=lambda e: e.start_ns()))) / 1e6


def compare(title: str, settings: dict[str, Any]) -> None:
    """Print a row for each variant."""
    catalog = Catalog()
    fixed = {"meta": {"every": 1}, "reward": {"init": 0.1}, "exploration": {"grow": False}}
    config = plan(settings | fixed, catalog)
    with opened(config, catalog, RankInfo(config.trainer)) as run:
        modules = variants(run)
        steps = [OpaqueBatch(modules["plain"].data.step(n)) for n in range(ROUNDS + WARM_UP)]
        seconds: dict[str, list[float]] = {name: [] for name in modules}
        for step in steps:  # so that no variant pays for encoding the questions
            modules["central"].training_step(step)
        for module in modules.values():
            for optimizer in module.trainer.optimizers:
                optimizer.state.clear()
        for step in steps:
            for name, module in modules.items():
                started = time.perf_counter()
                module.training_step(step)
                next(module.parameters()).sum().item()  # wait for a GPU
                seconds[name].append(time.perf_counter() - started)
        medians = {name: statistics.median(each[WARM_UP:]) for name, each in seconds.items()}
        cosines = {n: f"{agreement(m, modules['exact']):.4f}" for n, m in list(modules.items())[1:]}
        for name, module in modules.items():
            cost = f"{1000 * medians[name]:.1f} | {medians[name] / medians['plain']:.2f}"
            peak, cosine = peak_megabytes(module, steps[0]), cosines.get(name, "")
            print(f"| {title} | {name} | {cost} | {peak:.0f} | {cosine} |", flush=True)


def agreement(one: PolicyModule, other: PolicyModule) -> float:
    """Give the cosine between two modules' moving averages of the meta-gradient."""
    states = (module.trainer.optimizers[1].state.values() for module in (one, other))
    means = [torch.cat([each["exp_avg"].flatten() for each in state]) for state in states]
    return float(means[0] @ means[1] / (means[0].norm() * means[1].norm()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wtq", help="WikiTableQuestions; by default the example tables")
    parser.add_argument("--accelerator", default="cpu")
    options = parser.parse_args()
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    example = Path(__file__).parents[1] / "examples/tables/questions.csv"
    tables = {"task": "wtq" if options.wtq else "tables", "data_path": options.wtq or example}
    models = {"maze": {}, "transformer": {"policy": Transformer}, "table": tables}
    print("| Policy | Step | ms | Plain steps | Peak MB | Cosine to exact |\n" + "|---" * 6 + "|")
    for title, settings in models.items():
        with tempfile.TemporaryDirectory() as folder:
            trainer = {"accelerator": options.accelerator}
            compare(title, settings | {"run_dir": folder, "trainer": trainer})
