"""Several runs of one task that vote on each answer."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rewardlearn.core.evaluation import Assessor, Evaluation, assess, evaluate, predict
from rewardlearn.core.task import Context, check_split
from rewardlearn.errors import InputError

if TYPE_CHECKING:
    from rewardlearn.inference.trained import TrainedRun


class Ensemble:
    """Each run's beam votes for the answers of its trajectories, weighted by their probability."""

    def __init__(self, runs: Sequence["TrainedRun"]) -> None:
        if not runs:
            raise InputError("an ensemble needs at least one run")
        self._first, self._runs = runs[0], runs
        for run in runs:
            if run.config.task.name != self._first.config.task.name:
                raise InputError(
                    f"{run.folder.path} is a run on {run.config.task.name} and "
                    f"{self._first.folder.path} on {self._first.config.task.name}: only runs on "
                    "one task can vote"
                )

    def evaluate(self, split: str = "test") -> Evaluation:
        """Predict for a split, which must hold the same contexts for every run."""
        check_split(split)
        for run in self._runs[1:]:
            if run.task.fingerprint(split) != self._first.task.fingerprint(split):
                why = ", and one's val may be another's train. Use test" if split != "test" else ""
                raise InputError(
                    f"{self._first.folder.path} and {run.folder.path} have different {split} "
                    f"splits{why}."
                )
        return self._evaluate(self._first.task.contexts(split), assess)

    def evaluate_questions(self, path: str | Path) -> Evaluation:
        """Predict for a file in the format of the task's splits, whose answers may be missing."""
        return self._evaluate(self._first.task.read_questions(Path(path)), predict)

    def _evaluate(self, contexts: Sequence[Context], assessor: Assessor) -> Evaluation:
        policies = [run.model.policy for run in self._runs]
        task, settings = self._first.task, self._first.config.evaluation
        return evaluate(policies, task, contexts, settings, assessor=assessor)
