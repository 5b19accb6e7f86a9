"""Ask a trained policy questions about one table."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from rewardlearn.core.policy import Policy
from rewardlearn.core.reranking import Reranker
from rewardlearn.core.task import Context, Task
from rewardlearn.core.task.conventions import Poser, TableReading
from rewardlearn.core.voting import beams_of, vote
from rewardlearn.errors import check_range

MAX_TOP = 100


@dataclass(frozen=True)
class Reply:
    """One answer to a question about a table.

    Attributes:
        answer: The answer's items, as text and numbers.
        program: The likeliest program that gives this answer.
        explanation: That program in plain words.
        confidence: The total probability of all programs found that give this answer. It is not
            calibrated.
        unknown_words: Words of the question that neither the table nor the policy knows. The
            program ignores them, however high the confidence is.

    Example:
        >>> reply = Reply([3.0], "v_ans = (count all_rows)", "Count the rows.", 0.9, ["lakes"])
        >>> if reply.unknown_words:
        ...     print("The answer ignores:", *reply.unknown_words)
        The answer ignores: lakes
    """

    answer: list[Any]
    program: str
    explanation: str
    confidence: float
    unknown_words: list[str]


@dataclass(frozen=True)
class OpenedTable:
    r"""A table that is ready for any number of questions. `TrainedRun.open_table` returns one.

    Example:
        >>> from pathlib import Path
        >>> import rewardlearn
        >>> _ = Path("towns.csv").write_text("Town,Schools\nLund,12\nVisby,4\nYstad,3\n")
        >>> _ = Path("questions.csv").write_text(
        ...     "table,question,answer,split\n"
        ...     "towns.csv,How many schools does Visby have?,4,train\n"
        ...     "towns.csv,How many schools does Ystad have?,3,val\n"
        ...     "towns.csv,Which town has the most schools?,Lund,test\n"
        ... )
        >>> run = rewardlearn.train(task="tables", data_path="questions.csv", method="mml", steps=9)
        >>> table = run.open_table("towns.csv")
        >>> table.ask("How many schools does Lund have?")[0].answer
        [12.0]
    """

    task: Task[Any]
    policy: Policy[Any]
    pose: Callable[[str], Context | None]
    beam: int
    vocabulary: Collection[str]
    reranker: Reranker | None = None

    @property
    def reading(self) -> TableReading | None:
        """How the table was understood: its header, its columns' types and the lines left out."""
        return self.pose.reading if isinstance(self.pose, Poser) else None

    def ask(self, question: str, top: int = 1) -> list[Reply]:
        """Return up to ``top`` different answers, likeliest first, or none if no program fits."""
        check_range("top", top, 1, MAX_TOP)
        if (context := self.pose(question)) is None:
            return []
        beams = beams_of(self.policy, [context], self.beam if top == 1 else max(self.beam, 3 * top))
        ranked = [self.reranker(context, beams[0])] if self.reranker else beams
        unknown = [w for w in self.task.unlinked_words(context) if w not in self.vocabulary]
        tallies = vote(self.task, context, ranked)
        for tally in tallies[:1]:
            self.task.check_program(context, tally.trajectory)
        return [
            Reply(
                list(tally.answer),
                self.task.describe(context, tally.trajectory),
                self.task.explain(context, tally.trajectory),
                min(tally.probability, 1.0),
                unknown,
            )
            for tally in tallies[:top]
        ]
