"""The checks of a policy."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rewardlearn.core.batch import Batch, Selection, make_batch
from rewardlearn.core.buffers import known_buffers
from rewardlearn.core.features import Featurizer
from rewardlearn.core.learning.estimators import choose_estimator
from rewardlearn.core.learning.kernels import without_cudnn
from rewardlearn.core.learning.meta_gradient import LookAhead
from rewardlearn.core.learning.parameters import FlatParameters
from rewardlearn.core.policy import Policy, PolicyOutput, without_dropout
from rewardlearn.core.ranks import Ranks
from rewardlearn.core.task import Context, Task, Trajectory
from rewardlearn.errors import InputError
from rewardlearn.testing.common import (
    as_task,
    check_gradient,
    check_vector,
    require,
    some_successes,
)

_SAMPLES = 1000


def check_policy(policy: Policy[Any], task: Task[Any] | str = "maze") -> None:
    """Check that a policy's log-probabilities are normalised and have a gradient.

    Its samples and its beam search must agree with `Policy.forward`. One seed must always give
    the same samples, and a log-probability must not depend on the rest of the batch.

    Example:
        >>> import rewardlearn
        >>> maze = {"name": "maze", "train": 12, "val": 6, "test": 6}
        >>> run = rewardlearn.train(task=maze, method="mml", steps=0)
        >>> check_policy(run.model.policy, run.task)
    """
    contexts = as_task(task).contexts("train")[:2]
    seeds = list(range(len(contexts)))
    with without_dropout(policy), torch.no_grad():
        samples = policy.sample(contexts, _SAMPLES, seeds)
        require(
            [len(each) for each in samples] == [_SAMPLES] * len(contexts),
            "sample's counts are wrong",
        )
        require(samples == policy.sample(contexts, _SAMPLES, seeds), "one seed gives two samples")
        for context, drawn, beam in zip(
            contexts, samples, policy.beam_search(contexts, 4), strict=True
        ):
            _check_distribution(policy, context, Counter(drawn))
            found = _forward(
                policy, [context], [[each.trajectory for each in beam]]
            ).log_prob.tolist()
            claimed = [each.log_prob for each in beam]
            require(np.allclose(found, claimed, atol=1e-3), "beam_search disagrees with forward")
            require(claimed == sorted(claimed, reverse=True), "the beam is not likeliest first")
    with without_dropout(policy):
        few = [each[:3] for each in samples]
        together = _forward(policy, contexts, few).log_prob
        alone = torch.cat(
            [_forward(policy, [c], [t]).log_prob for c, t in zip(contexts, few, strict=True)]
        )
    require(torch.allclose(together, alone, atol=1e-4), "log_prob depends on the rest of the batch")
    check_gradient("the policy's parameters", together.sum(), list(policy.parameters()))


def check_meta_gradient(policy: Policy[Any], task: Task[Any] | str = "maze") -> None:
    """Check that the meta-gradient can be computed through a policy.

    Each estimator's result is compared with one ordinary backward pass for each trajectory.

    Example:
        >>> import rewardlearn
        >>> maze = {"name": "maze", "train": 12, "val": 6, "test": 6}
        >>> run = rewardlearn.train(task=maze, method="mml", steps=0)
        >>> check_meta_gradient(run.model.policy, run.task)
    """
    task = as_task(task)
    found = some_successes(task)
    require(len(found) > 1, "the task needs successes for two of its first training contexts")
    buffers = known_buffers(task, [context for context, _ in found], Featurizer([]))
    train, validation = (
        make_batch([Selection(each.subset(range(len(each))[:3])) for each in half], policy)
        for half in (buffers[::2], buffers[1::2])
    )
    look_ahead, flat = LookAhead(lr=0.01), FlatParameters(policy)

    def one_by_one(batch: Batch) -> tuple[Tensor, Tensor]:
        pairs = zip(batch.contexts, batch.trajectories, strict=True)
        outputs = [_forward(policy, [c], [[each]]).log_prob for c, group in pairs for each in group]
        gradients = [flat.gradient([each], [torch.ones_like(each)]) for each in outputs]
        return torch.cat(outputs).detach(), torch.stack(gradients)

    with without_dropout(policy), without_cudnn():
        before, (log_prob, gradients) = flat.vector(), one_by_one(train)
        weight = torch.linspace(0.2, 1, len(train)).to(log_prob)
        flat.load(before + look_ahead.lr * weight @ gradients)
        log_prob, held = one_by_one(validation)
        flat.load(before)
        descent = validation.groups.softmax(log_prob, validation.in_buffer) @ held
        expected = look_ahead.lr * gradients @ descent / validation.groups.count
        for name in ("forward", "central", "exact"):
            try:
                forward = choose_estimator(name, policy)(policy, train)
            except InputError:  # not at this precision
                continue
            gradient = forward.gradient(weight)
            influence = forward.slope(look_ahead.direction(policy, gradient, validation, Ranks()))
            error = (influence - expected).norm() / expected.norm()
            require(error < 0.03, f"the influences of estimator={name} are off by {error:.1%}")


def _check_distribution(policy: Policy[Any], context: Context, seen: Counter[Trajectory]) -> None:
    output = _forward(policy, [context], [list(seen)])
    counts = output.log_prob.new_tensor(list(seen.values()))
    probability = output.log_prob.exp()
    require(probability.sum() <= 1 + 1e-4, "probabilities sum to more than one")
    expected = _SAMPLES * probability
    close = (counts - expected).abs() <= 6 * expected.sqrt() + 5
    require(close.all(), "sample's frequencies disagree with log_prob")
    # Where trajectories are too many to recur, the mean of -log p must still be the entropy.
    surprise = (-output.log_prob - output.entropy).repeat_interleave(counts.long())
    allowed = 6 * surprise.std() / math.sqrt(_SAMPLES) + 0.02
    require(surprise.mean().abs() <= allowed, "log_prob is not normalised, or entropy is wrong")


def _forward(
    policy: Policy[Any], contexts: Sequence[Context], trajectories: Sequence[Sequence[Trajectory]]
) -> PolicyOutput:
    output: PolicyOutput = policy(policy.collate(contexts, trajectories))
    for name in ("log_prob", "entropy"):
        check_vector(name, getattr(output, name), sum(map(len, trajectories)))
    return output
