"""The optional methods of a task, grouped by purpose. `Task` inherits all of them."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Protocol

from rewardlearn.core.task.context import ContextT, Trajectory
from rewardlearn.core.task.conventions import Conventions
from rewardlearn.core.task.probe import Predictor, Probe
from rewardlearn.errors import InputError
from rewardlearn.files.jsonl import json_line

Scorer = Callable[[Any, Sequence[Trajectory]], Sequence[float]]
"""Gives a trained reward's score for each of some trajectories of a context.

The scores are NaN for a context whose trusted labels the reward has learned from, as those
labels cannot also judge it.
"""


@dataclass(frozen=True)
class RewardVerdict:
    """Whether a reward is any good: ``unchecked``, ``helps`` or ``no_evidence``, and why."""

    verdict: str
    reasons: str


class _Describer(Protocol):
    """The two methods of `Task` that some of the defaults below rely on."""

    def describe(self, context: Any, trajectory: Trajectory) -> str: ...

    def describe_context(self, context: Any) -> str: ...


class SearchHooks(Generic[ContextT]):
    """Ways to find successes and failures without the policy.

    Each returns None by default, which means that the policy is sampled instead.
    """

    def search(self, contexts: Sequence[ContextT]) -> Sequence[Sequence[Trajectory]] | None:
        """Find successes for each context, with the most promising first."""
        return None

    def random_search(
        self, contexts: Sequence[ContextT], count: int, seed: int
    ) -> Sequence[Sequence[Trajectory]] | None:
        """Try ``count`` different random trajectories for each context; return the successes."""
        return None

    def failures(
        self, context: ContextT, successes: Sequence[Trajectory], count: int, rng: random.Random
    ) -> Sequence[Trajectory] | None:
        """Return up to ``count`` trajectories that the verifier rejects."""
        return None


class BenchmarkHooks(Generic[ContextT]):
    """What a run's results and the commands ``evaluate``, ``score`` and ``probe`` ask of a task."""

    def read_questions(self, path: Path) -> Sequence[ContextT]:
        """Read new contexts from a file that has the format of the task's own splits."""
        raise InputError(f"{type(self).__name__} does not read questions from a file")

    def has_answer(self, context: ContextT) -> bool:
        """Say whether the context's answer is known. One from `read_questions` may have none."""
        return True

    def format_prediction(
        self: _Describer, context: ContextT, trajectory: Trajectory | None
    ) -> str:
        """Return one line of a predictions file, in the benchmark's official format if any."""
        text = None if trajectory is None else self.describe(context, trajectory)
        return json_line({"id": context.id, "prediction": text})

    def judge_predictions(self, path: Path, split: str | None) -> Sequence[bool]:
        """Say for each prediction in a file whether the benchmark's official rules accept it.

        If ``split`` is None, use the split that the file's predictions belong to.
        """
        raise InputError(f"{type(self).__name__} has no official scorer; use evaluate on a run")

    def input_files(self) -> Iterable[Path]:
        """List the files that the data names, such as tables, so that no output replaces one."""
        return ()

    def probes(self, contexts: Sequence[ContextT], predict: Predictor) -> Iterable[Probe]:
        """Test the policy on changed or harder versions of ``contexts``, which are from test."""
        return ()

    def judge_reward(self, score: Scorer) -> RewardVerdict | None:
        """Check a trained reward against labels of lucky successes, if the task can have any."""
        return None


class TableHooks(Generic[ContextT]):
    """What the ``ask`` command needs to answer questions about a user's table.

    Attributes:
        is_calibrated: Whether a run ends by fitting its confidence to its answers on ``val``.
    """

    is_calibrated: bool = False

    def open_table(self, path: Path, conventions: Conventions) -> Callable[[str], ContextT | None]:
        """Read a table, and return a function that turns a question about it into a context.

        That function returns None for a question that has nothing to do with the table.
        """
        raise InputError(f"{type(self).__name__} does not answer questions about tables")

    def read_tables_with(self, conventions: Conventions) -> None:
        """Overrule how the tables of the splits, and of any file of questions, are read."""
        raise InputError(
            f"{type(self).__name__} reads no tables of your own, so it takes no options for them"
        )

    def advice_on_start(self, task: str) -> str | None:
        """Say what to do instead, if no policy of a run on ``task`` can fit this task."""
        return None

    def check_program(self, context: ContextT, trajectory: Trajectory) -> None:
        """Raise `InputError` if a program computes with cells whose meaning is unclear."""

    def unlinked_words(self, context: ContextT) -> Sequence[str]:
        """List the words of a question that match nothing in its table."""
        return ()

    def near_matches(self, context: ContextT, trajectory: Trajectory) -> Sequence[str]:
        """Say in a sentence each where a program relies on a name that matched only nearly."""
        return ()

    def refusal(self, context: ContextT, trajectory: Trajectory) -> str | None:
        """Give the reason why a program declines to answer, or None if it answers."""
        return None

    def objection(self, context: ContextT, trajectory: Trajectory) -> str | None:
        """Give the reason why a predicted program cannot be what was asked, if there is one."""
        return None

    def doubts(self, context: ContextT, trajectory: Trajectory) -> Mapping[str, float]:
        """Measure the signs that a program is wrong, by name, for calibration to weigh."""
        return {}


class DisplayHooks(Generic[ContextT]):
    """How a trajectory appears in reports, answers and exported files."""

    def draw(self, context: ContextT, trajectory: Trajectory) -> str | None:
        """Return an SVG picture of a trajectory for reports, or None if there is no picture."""
        return None

    def explain(self: _Describer, context: ContextT, trajectory: Trajectory) -> str:
        """Say in plain words what a trajectory does."""
        return self.describe(context, trajectory)

    def parse(self, context: ContextT, text: str) -> Trajectory:
        """Read a trajectory back from the text that `Task.describe` returned."""
        raise InputError(f"{type(self).__name__} cannot read a trajectory from text")

    def export_fields(
        self: _Describer, context: ContextT, trajectory: Trajectory
    ) -> Mapping[str, Any]:
        """Return what ``export`` writes for a success: at least a prompt and a completion."""
        prompt, completion = self.describe_context(context), self.describe(context, trajectory)
        return {"prompt": prompt, "completion": completion, "id": context.id}


class ModelInputHooks:
    """What a task tells the policy, the feature sets and the reward about its data."""

    def vocabulary(self) -> Sequence[str]:
        """List the training split's words, for a policy that has a ``vocabulary`` argument."""
        return ()

    def feature_names(self) -> Sequence[str]:
        """Name the numbers that come with the data, for a feature set with a ``given`` argument."""
        return ()

    def initial_weights(self) -> Mapping[str, float]:
        """Give weights for the reward to start from, by feature and in the feature's own units."""
        return {}
