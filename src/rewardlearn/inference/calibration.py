"""Turn a policy's probability for an answer into the chance that the answer is right."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rewardlearn.core.evaluation import Evaluation, Prediction
from rewardlearn.core.task import Context, Task, Trajectory

BINS = 10
RIDGE = 3.0
INHERITED_RIDGE = 30.0
NEWTON_STEPS = 25

_LOG_ODDS = "log odds"
_EDGE = 1e-4


def fit_calibration(
    evaluation: Evaluation, inherited: Mapping[str, float] | None = None
) -> dict[str, float]:
    """Fit Platt scaling, with the task's doubts as further inputs, and give the weights by name.

    The penalty pulls towards the weights ``inherited`` from the run that this one started from,
    or else towards the policy's own probability, so a few questions change little.
    """
    task = evaluation.task
    answered = [each for each in evaluation.predictions if _answers(task, each)]
    rows = [_inputs(task, p.context, p.trajectory or (), p.probability) for p in answered]
    if not rows:
        return dict(inherited or {})
    inputs = np.array([list(row.values()) for row in rows], np.float64)
    correct = np.array([bool(each.correct) for each in answered])
    centre, ridge = (inherited, INHERITED_RIDGE) if inherited else ({_LOG_ODDS: 1.0}, RIDGE)
    prior = np.array([centre.get(name, 0.0) for name in rows[0]])
    fitted = np.zeros_like(prior)  # Newton's method can diverge from a confident start
    for _ in range(NEWTON_STEPS):
        chance = (1 + np.tanh(inputs @ fitted / 2)) / 2
        gradient = inputs.T @ (chance - correct) + ridge * (fitted - prior)
        hessian = (inputs.T * chance * (1 - chance)) @ inputs + ridge * np.eye(len(prior))
        fitted = fitted - np.linalg.solve(hessian, gradient)
    return dict(zip(rows[0], fitted.tolist(), strict=True))


def calibrated(
    weights: Mapping[str, float],
    task: Task[Any],
    context: Context,
    trajectory: Trajectory,
    probability: float,
) -> float:
    """Give the confidence of the likeliest answer. With no ``weights``, it is its probability."""
    if not weights:
        return min(probability, 1.0)
    inputs = _inputs(task, context, trajectory, probability)
    return (1 + math.tanh(sum(weights.get(name, 0) * x for name, x in inputs.items()) / 2)) / 2


def evaluation_error(weights: Mapping[str, float], evaluation: Evaluation) -> float:
    """Measure the `calibration_error` of the answers that an evaluation gave."""
    task = evaluation.task
    answered = [each for each in evaluation.predictions if _answers(task, each)]
    return calibration_error(
        [calibrated(weights, task, p.context, p.trajectory or (), p.probability) for p in answered],
        [bool(each.correct) for each in answered],
    )


def count_answers(evaluation: Evaluation) -> int:
    """Count the predictions that `evaluation_error` measures: those that do not decline."""
    return sum(_answers(evaluation.task, each) for each in evaluation.predictions)


def calibration_error(confidences: Sequence[float], correct: Sequence[bool]) -> float:
    """Give the expected calibration error, over ten bins of equal width.

    Example:
        >>> calibration_error([0.75, 0.75, 0.75, 0.75], [True, False, True, False])
        0.25
    """
    gaps = [0.0] * BINS
    for confidence, is_right in zip(confidences, correct, strict=True):
        gaps[min(int(confidence * BINS), BINS - 1)] += confidence - is_right
    return sum(map(abs, gaps)) / max(len(confidences), 1)


def _answers(task: Task[Any], prediction: Prediction) -> bool:
    trajectory = prediction.trajectory
    return trajectory is not None and task.refusal(prediction.context, trajectory) is None


def _inputs(
    task: Task[Any], context: Context, trajectory: Trajectory, probability: float
) -> dict[str, float]:
    kept = min(max(probability, _EDGE), 1 - _EDGE)
    return {"bias": 1.0, _LOG_ODDS: math.log(kept / (1 - kept)), **task.doubts(context, trajectory)}
