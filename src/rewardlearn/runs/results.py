"""The figures of a finished run, as ``results.json`` holds them."""

from collections.abc import Iterable
from typing import Any

import torch

from rewardlearn.core.buffers import Buffer
from rewardlearn.core.task import Task
from rewardlearn.runs.evaluation import evaluate
from rewardlearn.runs.model import Model
from rewardlearn.runs.run import Run

FORMAT = 1
_TIE = 1e-6


@torch.no_grad()
def gold_at_1(model: Model, task: Task[Any], buffers: Iterable[Buffer]) -> float | None:
    """Measure how often the reward alone ranks gold first in a buffer that holds it.

    Ties are split, so with no reward this is the level of chance.
    """
    shares = []
    for buffer in buffers:
        gold = task.gold(buffer.context)
        if gold is not None and gold in buffer:
            scores = model.score(buffer.features()).tolist()
            threshold = max(scores) - _TIE * max(1, abs(max(scores)))
            first = [score >= threshold for score in scores]
            shares.append(first[buffer.trajectories.index(gold)] / sum(first))
    return sum(shares) / len(shares) if shares else None


def final_results(run: Run) -> dict[str, Any]:
    """Measure the model, which must be the best checkpoint's, on ``test``."""
    config, model = run.config, run.model
    test = evaluate([model.policy], run.task, run.task.contexts("test"), config.evaluation)
    reward: dict[str, Any] = {"weights": model.reward_weights()}
    if (share := gold_at_1(model, run.task, run.train)) is not None:
        reward["gold_at_1"] = share
    return {
        "format": FORMAT,
        "task": config.task.name,
        "method": config.method.name,
        "seed": config.seed,
        "steps": config.steps,
        "best_step": run.progress.best_step,
        "seconds": round(run.seconds, 1),
        "val": run.progress.best,
        "test": test.metrics(),
        "reward": reward,
        "buffers": {"train": run.train.statistics(), "val": run.val.statistics()},
    }
