"""Build a run's task, or take over the one that the run before it has prepared."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from rewardlearn.core.task import Task
from rewardlearn.settings.catalog import Catalog
from rewardlearn.settings.config import Config

_shared: ContextVar[dict[object, Task[Any]]] = ContextVar("shared tasks")


@contextmanager
def sharing_tasks() -> Iterator[None]:
    """Let consecutive runs on the same data read, link and search it once, as a sweep's do.

    The data must not change during the block. Only the latest task is kept.
    """
    token = _shared.set(_shared.get({}))
    try:
        yield
    finally:
        _shared.reset(token)


def build_task(config: Config, catalog: Catalog) -> Task[Any]:
    """Give the task of a run."""
    data_path = Path(config.data_path) if config.data_path else None
    seed = config.seed if "seed" in catalog.parameters("task", config.task.name) else None
    key = id(catalog.lookup("task", config.task.name)), repr(config.task), seed, data_path
    latest = _shared.get({})
    if key not in latest:
        latest.clear()
        latest[key] = catalog.build("task", config.task, seed=seed, data_path=data_path)
    return latest[key]
