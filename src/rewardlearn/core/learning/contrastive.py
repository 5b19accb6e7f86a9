"""The contrastive start: fit a reward to tell successes from failures, before any training.

A one-step meta-gradient mostly confirms the success that the policy already favours. Failures
carry a signal that does not depend on the policy, and needs no gold.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer

from rewardlearn.core.buffers import Buffer
from rewardlearn.core.exploration import Explorer
from rewardlearn.core.features import Featurizer, Rows
from rewardlearn.core.groups import Groups
from rewardlearn.core.ranks import Ranks
from rewardlearn.core.rewards import Reward
from rewardlearn.core.seeding import derive_seed
from rewardlearn.core.task import Trajectory
from rewardlearn.progress import track


@dataclass(frozen=True)
class Contrasts:
    """``[N, F]`` features of successes and failures, with ``[N]`` verdicts and their contexts."""

    features: Tensor
    success: Tensor
    groups: Groups


def contrastive_loss(score: Tensor, success: Tensor, groups: Groups) -> Tensor:
    """Average ``logsumexp(s over all) - logsumexp(s over successes)`` over the contexts.

    It asks only that *some* success outscore the failures, so lucky ones are free to score low.
    """
    everything = torch.ones_like(success)
    return (groups.logsumexp(score, everything) - groups.logsumexp(score, success)).mean()


def gather_contrasts(
    buffers: Sequence[Buffer],
    explorer: Explorer,
    featurizer: Featurizer,
    count: int,
    seed: int,
    ranks: Ranks,
) -> Contrasts:
    """Set up to ``count`` failures beside each of ``buffers``, none of which may be empty."""

    def rows_of(shard: Sequence[Buffer]) -> list[Rows]:
        return [
            np.concatenate(
                [b.features(), featurizer(b.context, _failures(b, explorer, count, seed))]
            )
            for b in track(shard, "failures", len(shard))
        ]

    rows = ranks.map(rows_of, buffers)
    success = [np.arange(len(each)) < len(b) for b, each in zip(buffers, rows, strict=True)]
    features, verdicts = (torch.from_numpy(np.concatenate(each)) for each in (rows, success))
    return Contrasts(features, verdicts, Groups.from_sizes(list(map(len, rows))))


def _failures(buffer: Buffer, explorer: Explorer, count: int, seed: int) -> Sequence[Trajectory]:
    task, context = explorer.task, buffer.context
    rng = random.Random(derive_seed(seed, context.id))
    given = task.failures(context, buffer.trajectories, count, rng)
    if given is not None:
        return given
    drawn = (task.truncate(context, draw) for draw in explorer.draw([context], count, seed)[0])
    return [each for each in dict.fromkeys(drawn) if not task.verify(context, each)]


def fit_contrastive(reward: Reward, contrasts: Contrasts, steps: int, optimizer: Optimizer) -> None:
    """Minimise `contrastive_loss` by full-batch steps."""
    features = contrasts.features.to(next(reward.parameters()))
    success = contrasts.success.to(features.device)
    groups = Groups(contrasts.groups.index.to(features.device), contrasts.groups.count)
    for _ in track(range(steps), "contrastive start", steps):
        contrastive_loss(reward(features), success, groups).backward()
        optimizer.step()
        optimizer.zero_grad()
