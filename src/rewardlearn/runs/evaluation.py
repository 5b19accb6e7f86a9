"""Predict with a policy, and count what the verifier accepts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rewardlearn.core.policy import Policy
from rewardlearn.core.ranks import Ranks
from rewardlearn.core.task import Context, Task, Trajectory
from rewardlearn.files.atomic import write_atomically
from rewardlearn.progress import progress_bar
from rewardlearn.runs.config import EvaluationConfig
from rewardlearn.runs.voting import beams_of, vote


@dataclass(frozen=True)
class Prediction:
    """The likeliest trajectory of the likeliest answer that beam search found, if any.

    Attributes:
        context: What was asked.
        trajectory: The policy's reply.
        correct: The verifier's verdict; None where the answer is not known.
        matches_gold: Whether it is the gold trajectory; None where there is none.
    """

    context: Context
    trajectory: Trajectory | None
    correct: bool | None
    matches_gold: bool | None


@dataclass(frozen=True)
class Score:
    """How many of ``total`` predictions were ``correct``."""

    correct: int
    total: int

    @property
    def accuracy(self) -> float | None:
        """The share that was correct, unless there was nothing to judge."""
        return self.correct / self.total if self.total else None

    @classmethod
    def of(cls, verdicts: Sequence[bool | None]) -> "Score":
        """Count ``verdicts``, leaving out the unknown."""
        known = [verdict for verdict in verdicts if verdict is not None]
        return cls(sum(known), len(known))


@dataclass(frozen=True)
class Evaluation:
    """A policy's predictions on some contexts of a task."""

    task: Task[Any]
    predictions: Sequence[Prediction]

    @property
    def score(self) -> Score:
        """The predictions that the verifier accepts."""
        return Score.of([prediction.correct for prediction in self.predictions])

    @property
    def gold_score(self) -> Score:
        """The predictions that equal the gold trajectory."""
        return Score.of([prediction.matches_gold for prediction in self.predictions])

    def sums(self) -> dict[str, tuple[float, int]]:
        """Give the total and the count of each metric, for ranks to add up."""
        scores = {"accuracy": self.score, "gold_match": self.gold_score}
        return {name: (score.correct, score.total) for name, score in scores.items()}

    def metrics(self) -> dict[str, float]:
        """Give ``accuracy`` and ``gold_match``, each where it is defined."""
        return {name: total / count for name, (total, count) in self.sums().items() if count}

    def write(self, path: str | Path) -> None:
        """Write the predictions in the task's official format."""
        lines = [self.task.format_prediction(p.context, p.trajectory) for p in self.predictions]
        write_atomically(Path(path), "".join(f"{line}\n" for line in lines))


def predict(
    policies: Sequence[Policy[Any]], task: Task[Any], contexts: Sequence[Context], beam: int
) -> list[Prediction]:
    """Predict for one batch of contexts, by a vote of the policies' beams."""
    predictions = []
    by_policy = [beams_of(policy, contexts, beam) for policy in policies]
    for context, *beams in zip(contexts, *by_policy, strict=True):
        tallies = vote(task, context, beams)
        best, correct = tallies[0].trajectory if tallies else None, None
        if task.has_answer(context):
            correct = best is not None and bool(task.verify(context, best))
        gold = task.gold(context)
        predictions.append(
            Prediction(context, best, correct, None if gold is None else best == gold)
        )
    return predictions


def evaluate(
    policies: Sequence[Policy[Any]],
    task: Task[Any],
    contexts: Sequence[Context],
    config: EvaluationConfig,
    ranks: Ranks = Ranks(),  # noqa: B008
) -> Evaluation:
    """Predict for any number of contexts, each on one of the ``ranks``."""

    def outcomes(shard: Sequence[Context]) -> list[Prediction]:
        predictions: list[Prediction] = []
        with progress_bar("evaluate", len(shard)) as bar:
            for start in range(0, len(shard), config.batch_size):
                batch = shard[start : start + config.batch_size]
                predictions += predict(policies, task, batch, config.beam)
                bar.update(len(batch))
        # A context may hold a whole table, which the other ranks have already.
        return [replace(each, context=Context(each.context.id)) for each in predictions]

    pairs = zip(contexts, ranks.map(outcomes, contexts), strict=True)
    return Evaluation(task, [replace(each, context=context) for context, each in pairs])
