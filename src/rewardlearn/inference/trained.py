"""A trained run, opened for use."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rewardlearn.core.evaluation import Evaluation
from rewardlearn.core.task import Task
from rewardlearn.core.task.conventions import Conventions, DateOrder, Decimal
from rewardlearn.errors import InputError
from rewardlearn.inference.asking import OpenedTable
from rewardlearn.inference.ensemble import Ensemble
from rewardlearn.inference.model import Model
from rewardlearn.settings.catalog import Catalog
from rewardlearn.settings.config import Config
from rewardlearn.settings.sharing import build_task
from rewardlearn.storage.checkpoint import Checkpoint
from rewardlearn.storage.folder import RunFolder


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
        return Ensemble([self]).evaluate(split)

    def evaluate_questions(self, path: str | Path) -> Evaluation:
        """Predict for a file in the format of the task's splits, whose answers may be missing."""
        return Ensemble([self]).evaluate_questions(path)

    def open_table(
        self, path: str | Path, *, decimal: Decimal | None = None, dates: DateOrder | None = None
    ) -> OpenedTable:
        """Read a CSV, TSV or xlsx table, to ``ask`` about.

        ``decimal`` and ``dates`` say how to read ``1.234`` and ``01/02/2024``, where the table
        itself does not tell.
        """
        pose = self.task.open_table(Path(path).expanduser(), Conventions(decimal, dates))
        model, beam = self.model, self.config.evaluation.beam
        return OpenedTable(self.task, model.policy, pose, beam, frozenset(model.vocabulary))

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
    path, checkpoint = read_best(run_dir, catalog, data_path)
    config = checkpoint.config
    model = Model.restore(config, catalog, checkpoint.model, path)
    model.place(config.trainer)
    model.policy.eval()
    return TrainedRun(config, RunFolder(path.parent.parent), build_task(config, catalog), model)


def read_best(
    run_dir: str | Path, catalog: Catalog, data_path: str | Path | None
) -> tuple[Path, Checkpoint]:
    """Find and read a run's best checkpoint, pointing its config at data that has moved."""
    path = best_checkpoint(run_dir)
    checkpoint = Checkpoint.read(path)
    if data_path is None:
        return path, checkpoint
    task = checkpoint.config.task.name
    if "data_path" not in catalog.parameters("task", task):
        raise InputError(f"a data path is given, but task {task} reads no data")
    moved = checkpoint.config.model_copy(update={"data_path": str(Path(data_path).expanduser())})
    return path, replace(checkpoint, config=moved)
