"""Contract checks, for a plugin's author to call from pytest. The built-ins pass the same ones.

Each raises ``AssertionError`` with the cause. Where one takes a ``task``, that is a `Task` or the
name of one that needs no data; the first few of its training contexts are used.
"""

import json
import math
import random
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rewardlearn.core.batch import Batch, Selection, make_batch
from rewardlearn.core.buffers import known_buffers
from rewardlearn.core.estimators import choose_estimator
from rewardlearn.core.features import FeatureSet, Featurizer
from rewardlearn.core.groups import Groups
from rewardlearn.core.kernels import without_cudnn
from rewardlearn.core.meta_gradient import LookAhead
from rewardlearn.core.objectives import Objective
from rewardlearn.core.parameters import FlatParameters
from rewardlearn.core.policy import Policy, PolicyOutput, without_dropout
from rewardlearn.core.ranks import Ranks
from rewardlearn.core.rewards import Reward
from rewardlearn.core.task import SPLITS, Context, Task, Trajectory
from rewardlearn.errors import InputError
from rewardlearn.runs.catalog import Catalog
from rewardlearn.runs.config import Part

__all__ = [
    "check_features",
    "check_meta_gradient",
    "check_objective",
    "check_policy",
    "check_reward",
    "check_task",
]

_CONTEXTS = 4
_SAMPLES = 1000


def check_task(task: Task[Any] | str) -> None:
    """Check ids, that search finds successes and ``failures`` failures, and that both store."""
    task = _task(task)
    ids = [context.id for split in SPLITS for context in task.contexts(split)]
    _require(all(isinstance(each, str) for each in ids), "an id is not a string")
    _require(len(set(ids)) == len(ids), "two contexts have one id")
    _require(
        ids == [c.id for s in SPLITS for c in task.contexts(s)], "contexts change between calls"
    )
    for context, successes in _successes(task):
        for each in successes:
            _require(
                task.verify(context, each), f"verify rejects {each}, a success for {context.id}"
            )
            stored = json.loads(json.dumps(each))
            _require(task.restore(stored) == each, f"{each} is not a tuple that survives JSON")
            _require(isinstance(task.describe(context, each), str), "describe gives no string")
        for each in task.failures(context, successes, 8, random.Random(0)) or ():
            _require(not task.verify(context, each), f"verify accepts the failure {each}")


def check_features(
    features: FeatureSet[Any],
    task: Task[Any] | str = "maze",
    examples: Sequence[tuple[Context, Sequence[Trajectory]]] | None = None,
) -> None:
    """Check names, shape, finite and bounded values, determinism, and that rows are independent.

    The trajectories are those of ``examples``, or else the task's successes.
    """

    def rows_of(context: Context, trajectories: Sequence[Trajectory]) -> np.ndarray:
        rows = np.asarray(features(context, trajectories), float)
        return np.where(np.isnan(rows), 0, rows) if features.has_gaps else rows

    names = list(features.names)
    _require(bool(names) and len(set(names)) == len(names), "names must be distinct, and not empty")
    examples = examples or _successes(_task(task))
    _require(bool(examples), "the task has no search or gold; pass examples")
    for context, trajectories in examples:
        rows = rows_of(context, trajectories)
        expected = (len(trajectories), len(names))
        _require(rows.shape == expected, f"the shape is {rows.shape}, not {expected}")
        _require(np.isfinite(rows).all(), f"a value is not finite for context {context.id}")
        _require(
            not features.bounded or abs(rows).max() <= 1.001,
            "values leave [-1, 1]: set bounded = False",
        )
        _require(np.array_equal(rows, rows_of(context, trajectories)), "two calls differ")
        alone = np.concatenate([rows_of(context, [each]) for each in trajectories])
        _require(np.allclose(rows, alone, atol=1e-6), "a row depends on the other trajectories")


def check_reward(reward: Reward, feature_count: int) -> None:
    """Check shape, determinism, gradient and named weights."""
    rows = torch.rand(7, feature_count, generator=torch.Generator().manual_seed(0))
    rows = rows.to(next(reward.parameters()))
    score = reward(rows)
    _check_vector("the score", score, len(rows))
    _require(torch.equal(score, reward(rows)), "two calls differ")
    alone = torch.cat([reward(row[None]) for row in rows])
    _require(torch.allclose(score, alone, atol=1e-4), "a score depends on the other rows")
    _check_gradient("the reward's parameters", score.sum(), list(reward.parameters()))
    before = reward.weights()
    reward.load_weights(dict.fromkeys(before, 0.25))
    _require(set(reward.weights().values()) <= {0.25}, "named_weights must give views, not copies")
    reward.load_weights(before)


def check_objective(objective: Objective) -> None:
    """Under each of its weightings, check shape, finite weights, determinism and the gradient.

    Also check that a context's weights do not depend on the other contexts.
    """
    layouts = ["bbb", "b", "bb"] if objective.uses_buffer else ["", "", ""]
    layouts = [each + ("ssf" * objective.samples)[: objective.samples] for each in layouts]
    layouts += ["f" * objective.samples] * bool(objective.samples)
    batch, first = _batch(layouts), _batch(layouts[:1])
    generator = torch.Generator().manual_seed(0)
    log_prob = -2 - 3 * torch.rand(len(batch), generator=generator)
    for weighting in objective.weightings:
        weigh = objective.under(weighting, entropy=0.01)
        score = torch.rand(len(batch), generator=generator).requires_grad_()
        weight, name = weigh(log_prob, score, batch), f"the weight under {weighting}"
        _check_vector(name, weight, len(batch))
        _check_vector(
            f"{name}, at log p < -1000,", weigh(log_prob - 1000, score, batch), len(batch)
        )
        _require(
            torch.equal(weight, weigh(log_prob, score, batch)), f"{name} differs between calls"
        )
        alone = weigh(log_prob[: len(first)], score[: len(first)], first)
        _require(torch.allclose(alone, weight[: len(first)]), f"{name} depends on other contexts")
        if objective.differentiable and weighting not in ("none", "top"):
            _check_gradient(f"the score under {weighting}", weight @ log_prob, [score])


def check_policy(policy: Policy[Any], task: Task[Any] | str = "maze") -> None:
    """Check shapes, determinism, a gradient, and that probabilities are normalised.

    For the last, samples and beam search must agree with `Policy.forward`.
    """
    contexts = _task(task).contexts("train")[:2]
    seeds = list(range(len(contexts)))
    with without_dropout(policy), torch.no_grad():
        samples = policy.sample(contexts, _SAMPLES, seeds)
        _require(
            [len(each) for each in samples] == [_SAMPLES] * len(contexts),
            "sample's counts are wrong",
        )
        _require(samples == policy.sample(contexts, _SAMPLES, seeds), "one seed gives two samples")
        for context, drawn, beam in zip(
            contexts, samples, policy.beam_search(contexts, 4), strict=True
        ):
            _check_distribution(policy, context, Counter(drawn))
            found = _forward(
                policy, [context], [[each.trajectory for each in beam]]
            ).log_prob.tolist()
            claimed = [each.log_prob for each in beam]
            _require(np.allclose(found, claimed, atol=1e-3), "beam_search disagrees with forward")
            _require(claimed == sorted(claimed, reverse=True), "the beam is not likeliest first")
    with without_dropout(policy):
        few = [each[:3] for each in samples]
        together = _forward(policy, contexts, few).log_prob
        alone = torch.cat(
            [_forward(policy, [c], [t]).log_prob for c, t in zip(contexts, few, strict=True)]
        )
    _require(
        torch.allclose(together, alone, atol=1e-4), "log_prob depends on the rest of the batch"
    )
    _check_gradient("the policy's parameters", together.sum(), list(policy.parameters()))


def check_meta_gradient(policy: Policy[Any], task: Task[Any] | str = "maze") -> None:
    """Check each estimator's influences against one plain backward pass for each trajectory."""
    task = _task(task)
    found = _successes(task)
    _require(len(found) > 1, "the task needs successes for two of its first training contexts")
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
            _require(error < 0.03, f"the influences of estimator={name} are off by {error:.1%}")


def _check_distribution(policy: Policy[Any], context: Context, seen: Counter[Trajectory]) -> None:
    output = _forward(policy, [context], [list(seen)])
    counts = output.log_prob.new_tensor(list(seen.values()))
    probability = output.log_prob.exp()
    _require(probability.sum() <= 1 + 1e-4, "probabilities sum to more than one")
    expected = _SAMPLES * probability
    close = (counts - expected).abs() <= 6 * expected.sqrt() + 5
    _require(close.all(), "sample's frequencies disagree with log_prob")
    # Where trajectories are too many to recur, the mean of -log p must still be the entropy.
    surprise = (-output.log_prob - output.entropy).repeat_interleave(counts.long())
    allowed = 6 * surprise.std() / math.sqrt(_SAMPLES) + 0.02
    _require(surprise.mean().abs() <= allowed, "log_prob is not normalised, or entropy is wrong")


def _forward(
    policy: Policy[Any], contexts: Sequence[Context], trajectories: Sequence[Sequence[Trajectory]]
) -> PolicyOutput:
    output: PolicyOutput = policy(policy.collate(contexts, trajectories))
    for name in ("log_prob", "entropy"):
        _check_vector(name, getattr(output, name), sum(map(len, trajectories)))
    return output


def _task(task: Task[Any] | str) -> Task[Any]:
    built: Task[Any] = Catalog().build("task", Part(name=task)) if isinstance(task, str) else task
    return built


def _successes(task: Task[Any]) -> list[tuple[Context, Sequence[Trajectory]]]:
    contexts = task.contexts("train")[:_CONTEXTS]
    found = task.search(contexts)
    if found is None:
        found = [[] if (gold := task.gold(context)) is None else [gold] for context in contexts]
    return [(context, some) for context, some in zip(contexts, found, strict=True) if some]


def _batch(layouts: Sequence[str]) -> Batch:
    """Make a batch from letters: ``b`` buffered, ``s`` a sampled success, ``f`` a failure."""
    letters = "".join(layouts)
    return Batch(
        contexts=[Context(str(i)) for i in range(len(layouts))],
        trajectories=[[(0,) * (1 + i) for i in range(len(layout))] for layout in layouts],
        groups=Groups.from_sizes([len(layout) for layout in layouts]),
        success=torch.tensor([letter != "f" for letter in letters]),
        in_buffer=torch.tensor([letter == "b" for letter in letters]),
        length=torch.tensor([1 + i for layout in layouts for i in range(len(layout))]),
    )


def _check_vector(name: str, values: Tensor, count: int) -> None:
    _require(values.shape == (count,), f"{name} has shape {tuple(values.shape)}, not ({count},)")
    _require(values.isfinite().all(), f"{name} is not finite")


def _check_gradient(name: str, output: Tensor, inputs: Sequence[Tensor]) -> None:
    inputs = [each for each in inputs if each.requires_grad]
    _require(output.requires_grad and bool(inputs), f"no gradient reaches {name}")
    gradients = torch.autograd.grad(output, inputs, materialize_grads=True)
    _require(
        all(each.isfinite().all() for each in gradients), f"the gradient of {name} is not finite"
    )
    _require(any(each.any() for each in gradients), f"no gradient reaches {name}")


def _require(condition: Any, message: str) -> None:
    if not condition:
        raise AssertionError(message)
