"""A feature set for the table tasks, whose contexts are questions and trajectories programs."""

from collections.abc import Sequence

from rewardlearn import Expression, FeatureSet, Question, Trajectory


class ColumnChoice(FeatureSet[Question]):
    """Whether a program's columns suit its question.

    A program that is right by luck often reads a column that the question never names, or
    answers "how many" from a column of text.

    Declaring ``FeatureSet[Question]`` makes a run on any other kind of task refuse this set.
    """

    names = ("columns_named", "counts_from_text")

    def __call__(self, context: Question, trajectories: Sequence[Trajectory]) -> list[list[float]]:
        return [
            [_share_named(context, program), _counts_from_text(context, program[-1])]
            for program in trajectories
        ]


def _share_named(question: Question, program: Sequence[Expression]) -> float:
    """Return the share of the program's columns whose header has a word of the question."""
    columns = {step.column for step in program if step.column is not None}
    return sum(bool(question.column_words[each]) for each in columns) / max(len(columns), 1)


def _counts_from_text(question: Question, last: Expression) -> bool:
    """Say whether the program answers "how many" by quoting cells of a text column."""
    if last.operator != "hop" or last.column is None:
        return False
    asks_how_many = tuple(question.tokens[:2]) == ("how", "many")
    return asks_how_many and question.table.columns[last.column].kind == "text"
