"""What a task must give: contexts, and a verdict on any trajectory."""

import hashlib
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from rewardlearn.core.task.conventions import Conventions
from rewardlearn.core.task.probe import Predictor, Probe
from rewardlearn.errors import InputError, unknown
from rewardlearn.files.jsonl import json_line

SPLITS = ("train", "val", "test")

Trajectory = tuple[Any, ...]
"""A tuple of actions. An action is a number, a string, None or a tuple of those."""


def check_split(split: str) -> str:
    """Return the name of a split, refusing any other."""
    if split not in SPLITS:
        raise unknown("split", split, SPLITS)
    return split


@dataclass(frozen=True, eq=False)
class Context:
    """What a policy and the features see of one problem. Subclass it to add fields.

    It must hold neither the answer nor the gold trajectory: the task keeps those by ``id``.

    Attributes:
        id: Unique among all of the task's splits, and the same in every process.
    """

    id: str


ContextT = TypeVar("ContextT", bound=Context)


class Task(ABC, Generic[ContextT]):
    """A source of contexts, with a verifier. Only `contexts` and `verify` are required.

    A constructor that names ``seed`` or ``data_path`` is given the run's.

    Attributes:
        defaults: Settings for every method on this task, such as its ``policy`` and ``features``.
        method_defaults: Further settings, by the name of a method.
        has_verifier: Whether `verify` can judge a new trajectory. If not, it knows only the
            successes of `search`: the policy is never sampled, and is measured by their likelihood.
    """

    defaults: ClassVar[Mapping[str, Any]] = {}
    method_defaults: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    has_verifier: bool = True

    @abstractmethod
    def contexts(self, split: str) -> Sequence[ContextT]:
        """Return the contexts of ``train``, ``val`` or ``test``, always in the same order."""

    @abstractmethod
    def verify(self, context: ContextT, trajectory: Trajectory) -> bool:
        """Say whether ``trajectory`` succeeds, for whatever reason."""

    def fingerprint(self, split: str) -> str:
        """Digest a split's data, to tell whether two runs had the same; by default, its ids."""
        return hashlib.sha256(
            ascii([each.id for each in self.contexts(split)]).encode()
        ).hexdigest()

    def describe(self, context: ContextT, trajectory: Trajectory) -> str:
        """Write a trajectory for a person to read."""
        return " ".join(map(str, trajectory))

    def draw(self, context: ContextT, trajectory: Trajectory) -> str | None:
        """Give an SVG picture of a trajectory, for reports."""
        return None

    def explain(self, context: ContextT, trajectory: Trajectory) -> str:
        """Say in plain words what a trajectory does."""
        return self.describe(context, trajectory)

    def parse(self, context: ContextT, text: str) -> Trajectory:
        """Read a trajectory back from what `describe` wrote."""
        raise InputError(f"{type(self).__name__} cannot read a trajectory from text")

    def answer(self, context: ContextT, trajectory: Trajectory) -> tuple[Any, ...]:
        """Give what a trajectory comes to, as numbers and strings. Runs vote on this."""
        return trajectory

    def describe_context(self, context: ContextT) -> str:
        """Write a context for a person to read."""
        return str(context)

    def vocabulary(self) -> Sequence[str]:
        """List the words of the training split, for a policy that names ``vocabulary``."""
        return ()

    def feature_names(self) -> Sequence[str]:
        """List the numbers that come with the data, for a feature set that names ``given``."""
        return ()

    def truncate(self, context: ContextT, trajectory: Trajectory) -> Trajectory:
        """Cut a policy's actions where the episode ends, if the policy cannot see that itself."""
        return trajectory

    def is_informative(self, context: ContextT) -> bool:
        """Say whether success here teaches anything. If not, the context is only evaluated."""
        return True

    def search(self, contexts: Sequence[ContextT]) -> Sequence[Sequence[Trajectory]] | None:
        """Find successes for each context, best first. With None, the policy is sampled."""
        return None

    def random_search(
        self, contexts: Sequence[ContextT], count: int, seed: int
    ) -> Sequence[Sequence[Trajectory]] | None:
        """Like `search`, by ``count`` random tries that never repeat one another."""
        return None

    def failures(
        self, context: ContextT, successes: Sequence[Trajectory], count: int, rng: random.Random
    ) -> Sequence[Trajectory] | None:
        """Give up to ``count`` rejected trajectories. With None, the policy is sampled."""
        return None

    def gold(self, context: ContextT) -> Trajectory | None:
        """Give the intended trajectory, if known. Only metrics and the oracle read it."""
        return None

    def probes(self, contexts: Sequence[ContextT], predict: Predictor) -> Iterable[Probe]:
        """Try the policy on changed or harder versions of some ``contexts`` of ``test``."""
        return ()

    def restore(self, actions: Sequence[Any]) -> Trajectory:
        """Rebuild a trajectory from its JSON form, in which tuples have become lists."""
        return tuple(self.restore(item) if isinstance(item, list) else item for item in actions)

    def read_questions(self, path: Path) -> Sequence[ContextT]:
        """Read new contexts from a file in the format of the task's own splits."""
        raise InputError(f"{type(self).__name__} does not read questions from a file")

    def open_table(self, path: Path, conventions: Conventions) -> Callable[[str], ContextT | None]:
        """Read a user's table, to make a context of each question, or None if it is off topic."""
        raise InputError(f"{type(self).__name__} does not answer questions about tables")

    def unlinked_words(self, context: ContextT) -> Sequence[str]:
        """List the words of a question that stand for nothing in its table."""
        return ()

    def has_answer(self, context: ContextT) -> bool:
        """Say whether `verify` can judge this context; one from `read_questions` may lack that."""
        return True

    def format_prediction(self, context: ContextT, trajectory: Trajectory | None) -> str:
        """Write one line of a predictions file, in the benchmark's official format if any."""
        text = None if trajectory is None else self.describe(context, trajectory)
        return json_line({"id": context.id, "prediction": text})

    def export_fields(self, context: ContextT, trajectory: Trajectory) -> Mapping[str, Any]:
        """Give a success's line for ``export``: a ``prompt``, a ``completion`` and any more."""
        prompt, completion = self.describe_context(context), self.describe(context, trajectory)
        return {"prompt": prompt, "completion": completion, "id": context.id}

    def judge_predictions(self, path: Path, split: str | None) -> Sequence[bool]:
        """Give the benchmark's official verdict on each prediction in a file.

        With no ``split``, use the one that the file fits.
        """
        raise InputError(f"{type(self).__name__} has no official scorer; use evaluate on a run")
