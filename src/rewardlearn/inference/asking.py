"""Ask a trained policy questions about one table."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse, islice
from typing import Any

from rewardlearn.core.policy import Policy
from rewardlearn.core.reranking import Reranker
from rewardlearn.core.task import Context, Task
from rewardlearn.core.task.conventions import Poser, TableReading
from rewardlearn.core.voting import Tally, beams_of, vote
from rewardlearn.errors import check_range
from rewardlearn.inference.calibration import calibrated

MAX_TOP = 100


@dataclass(frozen=True)
class Reply:
    """One answer to a question about a table.

    Attributes:
        answer: The answer's items, as text and numbers.
        program: The likeliest program that gives this answer, or None if the run declines.
        explanation: That program in plain words, or the reason for declining.
        confidence: The chance that the answer is right; zero if there is none. Unless the task is
            calibrated, it is only the total probability of the programs that give this answer.
        unknown_words: Words of the question that neither the table nor the policy knows. The
            program ignores them, however high the confidence is.
        near_matches: A sentence for each name that the program matched with a cell only nearly.

    Example:
        >>> reply = Reply([3.0], "v_ans = (count all_rows)", "Count the rows.", 0.9, ["lakes"])
        >>> if reply.unknown_words:
        ...     print("The answer ignores:", *reply.unknown_words)
        The answer ignores: lakes
    """

    answer: list[Any]
    program: str | None
    explanation: str
    confidence: float
    unknown_words: list[str]
    near_matches: list[str] = field(default_factory=list)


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
    calibration: Mapping[str, float] = field(default_factory=dict)

    @property
    def reading(self) -> TableReading | None:
        """How the table was understood: its header, its columns' types and the lines left out."""
        return self.pose.reading if isinstance(self.pose, Poser) else None

    def ask(self, question: str, top: int = 1) -> list[Reply]:
        """Return up to ``top`` different answers, likeliest first, or none if no program fits.

        If the run declines, there is one reply, whose ``program`` is None.
        """
        check_range("top", top, 1, MAX_TOP)
        if (context := self.pose(question)) is None:
            return []
        task = self.task
        beams = beams_of(self.policy, [context], self.beam if top == 1 else max(self.beam, 3 * top))
        ranked = [self.reranker(context, beams[0])] if self.reranker else beams
        if not (tallies := vote(task, context, ranked)):
            return []
        unknown = [word for word in task.unlinked_words(context) if word not in self.vocabulary]

        def reason(tally: Tally) -> str | None:
            program = tally.trajectory
            return task.objection(context, program) or task.refusal(context, program)

        if why := reason(tallies[0]):
            return [Reply([], None, why, 0.0, unknown)]
        task.check_program(context, tallies[0].trajectory)
        tallies = [tallies[0], *islice(filterfalse(reason, tallies[1:]), top - 1)]
        return [
            Reply(
                list(tally.answer),
                task.describe(context, tally.trajectory),
                task.explain(context, tally.trajectory),
                confidence,
                unknown,
                list(task.near_matches(context, tally.trajectory)),
            )
            for tally, confidence in zip(tallies, self._confidences(context, tallies), strict=True)
        ]

    def _confidences(self, context: Context, tallies: Sequence[Tally]) -> list[float]:
        """Calibrate the best answer. Scale the others so that they keep their order and fit in."""
        best, *others = tallies
        before = best.probability
        after = calibrated(self.calibration, self.task, context, best.trajectory, before)
        scale = after / before if after < before else (1 - after) / max(1 - before, 1e-12)
        return [after, *(each.probability * scale for each in others)]
