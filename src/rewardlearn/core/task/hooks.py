"""What only some tasks can do. A task gains an ability just by defining its method."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from rewardlearn.core.task.context import Trajectory
from rewardlearn.errors import InputError

Scorer = Callable[[Any, Sequence[Trajectory]], Sequence[float]]
"""Gives a trained reward's score for each of some trajectories of a context.

The scores are NaN for a context whose trusted labels the reward has learned from, as those
labels cannot also judge it.
"""


@dataclass(frozen=True)
class RewardVerdict:
    """Whether a reward is any good: ``unchecked``, ``helps``, ``harms`` or ``no_evidence``."""

    verdict: str
    reasons: str


@runtime_checkable
class SearchesAtRandom(Protocol):
    """For ``exploration.start=sample``, which otherwise samples the untrained policy."""

    def random_search(
        self, contexts: Sequence[Any], count: int, seed: int
    ) -> Sequence[Sequence[Trajectory]] | None:
        """Try ``count`` different random trajectories for each context; return the successes."""


@runtime_checkable
class ListsTrajectories(Protocol):
    """For the listener, which sets a context's successes against all else that it allows."""

    def trajectories_for_listener(self, context: Any) -> Sequence[Trajectory] | None:
        """List every allowed trajectory, or give None if the listener must do without a list."""


@runtime_checkable
class ReadsQuestions(Protocol):
    """For ``evaluate --questions`` and ``export --data``."""

    def read_questions(self, path: Path) -> Sequence[Any]:
        """Read new contexts from a file that has the format of the task's own splits."""


@runtime_checkable
class PassesQuestionsOn(Protocol):
    """For ``evaluate --questions``, if a file may have the format of another task."""

    def task_for_questions(self, path: Path) -> Any:
        """Give the task that reads and judges this file, or None if that is this one."""


@runtime_checkable
class HasOfficialScorer(Protocol):
    """For the command ``score``."""

    def judge_predictions(self, path: Path, split: str | None) -> Sequence[bool]:
        """Say for each prediction in a file whether the benchmark's official rules accept it.

        If ``split`` is None, use the split that the file's predictions belong to.
        """


@runtime_checkable
class ParsesText(Protocol):
    """For a file of buffers that gives its trajectories as text."""

    def parse(self, context: Any, text: str) -> Trajectory:
        """Read a trajectory back from the text that `Task.describe` returned."""


@runtime_checkable
class BringsFeatures(Protocol):
    """For a feature set with a ``given`` argument."""

    def feature_names(self) -> Sequence[str]:
        """Name the numbers that come with the data."""


@runtime_checkable
class BringsWeights(Protocol):
    """For a reward that would otherwise start from zero."""

    def initial_weights(self) -> Mapping[str, float]:
        """Give weights for the reward to start from, by feature and in the feature's own units."""


@runtime_checkable
class AddsTestMetrics(Protocol):
    """For a run's ``test`` results, and for ``evaluate``. Training never sees these."""

    def test_metrics(
        self, context: Any, trajectory: Trajectory | None
    ) -> Mapping[str, bool | float | None]:
        """Measure a prediction, which is None if the run made none. Each name's mean is reported.

        A value of None leaves this context out of that mean.
        """


@runtime_checkable
class BringsReferences(Protocol):
    """For the meta step under ``objective=grpo``. A run that uses them has trusted labels."""

    def references(self, context: Any) -> Sequence[Trajectory]:
        """Return a held-out context's solutions that are known to be sound, if it has any."""


@runtime_checkable
class JudgesRewards(Protocol):
    """For the verdict in a run's results."""

    def judge_reward(self, score: Scorer) -> RewardVerdict | None:
        """Check a trained reward against labels of lucky successes."""


def read_questions(task: object, path: Path) -> Sequence[Any]:
    """Have a task read new contexts from a file, or say that it cannot."""
    if not isinstance(task, ReadsQuestions):
        raise InputError(f"{type(task).__name__} does not read questions from a file")
    return task.read_questions(path)
