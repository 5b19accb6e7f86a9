"""Helpers that the checks share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from rewardlearn.core.task import Context, Task, Trajectory
from rewardlearn.settings.catalog import Catalog
from rewardlearn.settings.config import Part

_CONTEXTS = 4


def load_task(name: str, *, data_path: str | Path | None = None, **arguments: Any) -> Task[Any]:
    """Build an installed task, so that you can check a part against it.

    Args:
        name: The task's name, as in ``task=NAME``.
        data_path: Its data, if it reads any.
        **arguments: The arguments of its constructor, as in ``task.KEY=VALUE``.

    Example:
        >>> len(load_task("maze", train=12).contexts("train"))
        12
    """
    supplied = {} if data_path is None else {"data_path": Path(data_path).expanduser()}
    task: Task[Any] = Catalog().build("task", Part(name=name, **arguments), **supplied)
    return task


def as_task(task: Task[Any] | str) -> Task[Any]:
    """Return ``task``, building it first if it is a name."""
    return load_task(task) if isinstance(task, str) else task


def some_successes(task: Task[Any]) -> list[tuple[Context, Sequence[Trajectory]]]:
    """Return the first few training contexts with the successes that search or gold gives."""
    contexts = task.contexts("train")[:_CONTEXTS]
    found = task.search(contexts)
    if found is None:
        found = [[] if (gold := task.gold(context)) is None else [gold] for context in contexts]
    return [(context, some) for context, some in zip(contexts, found, strict=True) if some]


def check_vector(name: str, values: Tensor, count: int) -> None:
    """Require ``count`` finite values."""
    require(values.shape == (count,), f"{name} has shape {tuple(values.shape)}, not ({count},)")
    require(values.isfinite().all(), f"{name} is not finite")


def check_gradient(name: str, output: Tensor, inputs: Sequence[Tensor]) -> None:
    """Require a finite gradient that is not zero."""
    inputs = [each for each in inputs if each.requires_grad]
    require(output.requires_grad and bool(inputs), f"no gradient reaches {name}")
    gradients = torch.autograd.grad(output, inputs, materialize_grads=True)
    require(
        all(each.isfinite().all() for each in gradients), f"the gradient of {name} is not finite"
    )
    require(any(each.any() for each in gradients), f"no gradient reaches {name}")


def require(condition: Any, message: str) -> None:
    """Raise `AssertionError` unless ``condition`` holds, even under ``python -O``."""
    if not condition:
        raise AssertionError(message)
