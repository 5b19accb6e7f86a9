"""What a task says about a policy beyond its accuracy on ``test``."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from rewardlearn.core.task import Task, Trajectory

Predictor = Callable[[Sequence[Any]], "Sequence[Trajectory | None]"]
"""Gives the policy's trajectory for each context, or None where it finds none."""


@dataclass(frozen=True)
class Probe:
    """The share of some cases in which something holds.

    Attributes:
        name: Its key in ``rewardlearn probe --json``.
        meaning: What the share is of, in a few words.
        verdicts: One for each case. A probe with none is left out.
    """

    name: str
    meaning: str
    verdicts: Sequence[bool]

    @classmethod
    def of_accuracy(
        cls, name: str, meaning: str, task: "Task[Any]", contexts: Sequence[Any], predict: Predictor
    ) -> Self:
        """Have ``task`` verify the prediction for each of ``contexts``."""
        pairs = zip(contexts, predict(contexts), strict=True)
        return cls(name, meaning, [t is not None and task.verify(c, t) for c, t in pairs])
