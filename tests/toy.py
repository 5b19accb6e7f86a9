"""A task small enough to enumerate, and helpers that build batches by hand."""

import itertools
from dataclasses import dataclass

import torch
from torch import nn

import rewardlearn
from rewardlearn.core.batch import Sample, Selection, make_batch
from rewardlearn.core.buffers import Buffer
from rewardlearn.core.features import Featurizer

EVERY_TRAJECTORY = list(itertools.product(range(3), repeat=2))
TINY_MAZE = {"name": "maze", "train": 12, "val": 6, "test": 6}
TINY_MAZE_OVERRIDES = ("task.train=12", "task.val=6", "task.test=6", "steps=2")


@dataclass(frozen=True)
class Target(rewardlearn.Context):
    total: int


class TablePolicy(rewardlearn.PositionwisePolicy):
    """Two actions out of three, with free logits for each total."""

    def __init__(self):
        super().__init__()
        self.table = nn.Parameter(torch.randn(6, 2, 3))

    def logits(self, contexts):
        return self.table[[context.total for context in contexts]]


class Shape(rewardlearn.FeatureSet):
    names = ("rising", "first")

    def __call__(self, context, trajectories):
        return [[first < second, first / 2] for first, second in trajectories]


class SumTask(rewardlearn.Task):
    """Two actions must add up to the total. It has no search and no gold."""

    defaults = {"policy": TablePolicy, "features": [Shape], "steps": 4}

    def __init__(self, totals: tuple[int, ...] = (1, 2, 3)):
        self.totals = totals

    def contexts(self, split):
        return [Target(f"{split}-{i}", total) for i, total in enumerate(self.totals)]

    def verify(self, context, trajectory):
        return sum(trajectory) == context.total


class Ordered(SumTask):
    """Training accepts any order, but validation only a rising one."""

    def verify(self, context, trajectory):
        in_order = context.id.startswith("train") or trajectory[0] < trajectory[1]
        return sum(trajectory) == context.total and in_order


def buffer_of(context, trajectories, featurizer=None, capacity=100):
    buffer = Buffer(context, capacity, featurizer or Featurizer([]))
    for trajectory in trajectories:
        buffer.add(trajectory, "test")
    return buffer


def batch_of(*layouts):
    """Make a batch from a string for each context: b buffered, s sampled success, f failure."""
    selections = []
    for number, layout in enumerate(layouts):
        buffer = buffer_of(Target(str(number), 0), [(i,) for i in range(layout.count("b"))])
        samples = [Sample((9,), kind == "s") for kind in layout if kind != "b"]
        selections.append(Selection(buffer, samples))
    return make_batch(selections, TablePolicy())


def log_prob_of(policy, context, trajectories):
    return policy(policy.collate([context], [trajectories])).log_prob


def same_weights(first, second, tolerance=0.0):
    """Compare two runs' last checkpoints, in policy and in reward."""
    one, other = (
        torch.load(folder / "checkpoints/last.ckpt", weights_only=True)["model"]
        for folder in (first, second)
    )
    return all(
        torch.allclose(tensor, other[part][name], rtol=0, atol=tolerance)
        for part in ("policy", "reward")
        for name, tensor in one[part].items()
    )
