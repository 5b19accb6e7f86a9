"""Let the reward re-rank a policy's beam."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from rewardlearn.core.features import Featurizer, Rows
from rewardlearn.core.policy import Hypothesis
from rewardlearn.core.task import Context, Task


@dataclass(frozen=True)
class Reranker:
    """Adds ``strength`` times the reward's score to each log-probability in a beam.

    The beam keeps its total probability, so a run's weight in a vote does not change.
    """

    task: Task[Any]
    featurizer: Featurizer
    score: Callable[[Rows], Tensor]
    strength: float

    def __call__(self, context: Context, beam: Sequence[Hypothesis]) -> Sequence[Hypothesis]:
        return shifted(beam, self.strength * self.scores(context, beam)) if self.strength else beam

    def scores(self, context: Context, beam: Sequence[Hypothesis]) -> Tensor:
        """Return the reward's score for each hypothesis."""
        trajectories = [self.task.truncate(context, each.trajectory) for each in beam]
        return self.score(self.featurizer(context, trajectories)).double()


def shifted(beam: Sequence[Hypothesis], shifts: Tensor) -> list[Hypothesis]:
    """Share the beam's probability out again, after adding ``shifts`` to the log-probabilities."""
    before = torch.tensor([each.log_prob for each in beam], dtype=torch.float64)
    after = (before + shifts).log_softmax(0) + before.logsumexp(0)
    return [Hypothesis(each.trajectory, p) for each, p in zip(beam, after.tolist(), strict=True)]
