"""Judge a file of predictions, which need not come from a run of ours."""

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
    """Judge a file of predictions by a benchmark's official rules.

    Args:
        task: A task that has an official scorer, or its name: ``wikisql`` or ``wtq``.
        predictions: A file in that benchmark's official format.
        data_path: The benchmark's data, if ``task`` is a name. By default it is downloaded.
        split: The split that was predicted. By default it is worked out from the file.

    Example:
        >>> table = '{"id": "t", "header": ["Town"], "types": ["text"], "rows": [["Lund"]]}'
        >>> query = '{"sel": 0, "agg": 3, "conds": []}'
        >>> question = f'{{"table_id": "t", "question": "How many towns?", "sql": {query}}}'
        >>> _ = Path("test.tables.jsonl").write_text(table)
        >>> _ = Path("test.jsonl").write_text(question)
        >>> _ = Path("predictions.jsonl").write_text(f'{{"query": {query}}}')
        >>> score("wikisql", "predictions.jsonl", data_path=".", split="test").accuracy
        1.0
    """
    if isinstance(task, str):
        source = Path(data_path).expanduser() if data_path else None
        task = Catalog().build("task", Part(name=task), seed=0, data_path=source)
    assert isinstance(task, Task)
    return Score.of(task.judge_predictions(Path(predictions), split and check_split(split)))
