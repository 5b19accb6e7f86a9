"""Find which action explains which word, in a run that has the alignment features."""

from collections.abc import Sequence

from rewardlearn.core.task import Context, Trajectory
from rewardlearn.runs.run import Run
from rewardlearn.storage.details import ExplainedTrajectory, ExplainedWord
from rewardlearn.text.alignment.features import AlignmentFeatures

MIN_CHANCE = 0.3
"""A word is shown as explained if one token has at least this chance of having written it."""


def explain_extremes(
    run: Run, context: Context, best_first: Sequence[Trajectory]
) -> list[ExplainedTrajectory]:
    """Explain the best and the worst of a context's successes, if the run's features can."""
    sets = [each for each in run.model.featurizer.sets if isinstance(each, AlignmentFeatures)]
    if not sets:
        return []
    explained = []
    for trajectory in dict.fromkeys([*best_first[:1], *best_first[-1:]]):
        found = sets[0].explain(context, trajectory)
        words = [
            ExplainedWord(text=word, token=int(row.argmax()) if row.max() >= MIN_CHANCE else None)
            for word, row in zip(found.words, found.links, strict=True)
        ]
        text = run.task.describe(context, trajectory)
        explained.append(ExplainedTrajectory(text=text, tokens=found.tokens, words=words))
    return explained
