"""Put questions about one table to a trained policy."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from rewardlearn.core.policy import Policy
from rewardlearn.core.task import Context, Task
from rewardlearn.core.voting import beams_of, vote
from rewardlearn.errors import check_range

MAX_TOP = 100


@dataclass(frozen=True)
class Reply:
    """One answer to a question.

    Attributes:
        answer: Its items, as text and numbers.
        program: The likeliest program that gives it.
        explanation: That program in plain words.
        confidence: The policy's total probability of the programs found that give it.
        unknown_words: Words of the question that neither the table nor the policy knows. The
            program takes no account of them, whatever its confidence.
    """

    answer: list[Any]
    program: str
    explanation: str
    confidence: float
    unknown_words: list[str]


@dataclass(frozen=True)
class OpenedTable:
    """A table that has been read and indexed, for any number of questions."""

    task: Task[Any]
    policy: Policy[Any]
    pose: Callable[[str], Context | None]
    beam: int
    vocabulary: Collection[str]

    def ask(self, question: str, top: int = 1) -> list[Reply]:
        """Give up to ``top`` different answers, likeliest first; none if there is no program."""
        check_range("top", top, 1, MAX_TOP)
        if (context := self.pose(question)) is None:
            return []
        beams = beams_of(self.policy, [context], self.beam if top == 1 else max(self.beam, 3 * top))
        unknown = [w for w in self.task.unlinked_words(context) if w not in self.vocabulary]
        return [
            Reply(
                list(tally.answer),
                self.task.describe(context, tally.trajectory),
                self.task.explain(context, tally.trajectory),
                min(tally.probability, 1.0),
                unknown,
            )
            for tally in vote(self.task, context, beams)[:top]
        ]
