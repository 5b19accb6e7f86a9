"""Judge a file of predictions, with no run."""

from pathlib import Path
from typing import Any

from rewardlearn.core.evaluation import Score
from rewardlearn.core.task import Task, check_split
from rewardlearn.settings.catalog import Catalog
from rewardlearn.settings.config import Part


def score(
    task: str | Task[Any],
    predictions: str | Path,
    *,
    data_path: str | Path | None = None,
    split: str | None = None,
) -> Score:
    """Judge a file of predictions in a benchmark's official format, by its official rules.

    Without a ``split``, the task takes the one that the file fits.
    """
    if isinstance(task, str):
        source = Path(data_path).expanduser() if data_path else None
        task = Catalog().build("task", Part(name=task), seed=0, data_path=source)
    assert isinstance(task, Task)
    return Score.of(task.judge_predictions(Path(predictions), split and check_split(split)))
