"""A trained run, opened for use."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rewardlearn.core.task import Task, check_split
from rewardlearn.errors import InputError
from rewardlearn.files.conventions import Conventions, DateOrder, Decimal
from rewardlearn.runs.asking import OpenTable
from rewardlearn.runs.catalog import Catalog
from rewardlearn.runs.checkpoint import Checkpoint
from rewardlearn.runs.config import Config, Part
from rewardlearn.runs.evaluation import Evaluation, Score, evaluate, predict
from rewardlearn.runs.folder import RunFolder
from rewardlearn.runs.model import Model
from rewardlearn.runs.sharing import build_task


@dataclass(frozen=True)
class TrainedRun:
    """A run's best checkpoint: ``model.policy`` and ``model.reward``, with their task."""

    config: Config
    folder: RunFolder
    task: Task[Any]
    model: Model

    @property
    def results(self) -> dict[str, Any]:
        """The contents of ``results.json``."""
        results: dict[str, Any] = json.loads(self._finished(self.folder.results))
        return results

    @property
    def summary(self) -> str:
        """What the command line prints at the end of a run."""
        return self._finished(self.folder.summary).rstrip()

    def evaluate(self, split: str = "test") -> Evaluation:
        """Predict for one of the task's splits."""
        contexts = self.task.contexts(check_split(split))
        return evaluate([self.model.policy], self.task, contexts, self.config.evaluation)

    def evaluate_questions(self, path: str | Path) -> Evaluation:
        """Predict for a file in the format of the task's splits, whose answers may be missing."""
        contexts = self.task.read_questions(Path(path))
        policies, settings = [self.model.policy], self.config.evaluation
        return evaluate(policies, self.task, contexts, settings, method=predict)

    def open_table(
        self, path: str | Path, *, decimal: Decimal | None = None, dates: DateOrder | None = None
    ) -> OpenTable:
        """Read a CSV, TSV or xlsx table, to ``ask`` about.

        ``decimal`` and ``dates`` say how to read ``1.234`` and ``01/02/2024``, where the table
        itself does not tell.
        """
        pose = self.task.open_table(Path(path).expanduser(), Conventions(decimal, dates))
        model, beam = self.model, self.config.evaluation.beam
        return OpenTable(self.task, model.policy, pose, beam, frozenset(model.vocabulary))

    def _finished(self, path: Path) -> str:
        if not path.exists():
            raise InputError(f"{self.folder.path} has no {path.name}: the run has not finished")
        return path.read_text(encoding="utf-8")


def best_checkpoint(run_dir: str | Path) -> Path:
    """Find the best checkpoint of a run folder. The path of a checkpoint stands for itself."""
    path = Path(run_dir).expanduser()
    if path.is_file():
        return path
    if not RunFolder(path).best.is_file():
        problem = "has no checkpoints/best.ckpt" if path.exists() else "does not exist"
        raise InputError(f"the run folder {path} {problem}")
    return RunFolder(path).best


def load_run(
    run_dir: str | Path, *, data_path: str | Path | None = None, objects: Iterable[object] = ()
) -> TrainedRun:
    """Open a run's best checkpoint.

    Args:
        run_dir: The run's folder, or one of its checkpoints.
        data_path: Where the task's data is, if it has moved.
        objects: Any parts that were given to `train` as instances, in the same order.
    """
    return open_run(run_dir, Catalog(objects), data_path)


def open_run(
    run_dir: str | Path, catalog: Catalog, data_path: str | Path | None = None
) -> TrainedRun:
    """Do what `load_run` does, with the parts of a ``catalog``."""
    path = best_checkpoint(run_dir)
    checkpoint = Checkpoint.read(path)
    config = with_data_at(checkpoint.config, catalog, data_path)
    model = Model.restore(config, catalog, checkpoint.model, path)
    model.place(config.trainer)
    model.policy.eval()
    return TrainedRun(config, RunFolder(path.parent.parent), build_task(config, catalog), model)


def with_data_at(config: Config, catalog: Catalog, data_path: str | Path | None) -> Config:
    """Point a stored config at data that has moved, if it has."""
    if data_path is None:
        return config
    if "data_path" not in catalog.parameters("task", config.task.name):
        raise InputError(f"a data path is given, but task {config.task.name} reads no data")
    return config.model_copy(update={"data_path": str(Path(data_path).expanduser())})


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
