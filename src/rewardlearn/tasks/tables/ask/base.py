"""What the tasks of the extended language share: linking, search, declining and calibration."""

from collections.abc import Mapping

from rewardlearn.core.task import Trajectory
from rewardlearn.tasks.tables.ask import replies
from rewardlearn.tasks.tables.ask.everyday.objections import objection
from rewardlearn.tasks.tables.ask.everyday.wording import EverydayLinker
from rewardlearn.tasks.tables.ask.guide import AskGuide
from rewardlearn.tasks.tables.ask.linking import AskLinker
from rewardlearn.tasks.tables.ask.question import AskQuestion
from rewardlearn.tasks.tables.language.checks import DECLINES
from rewardlearn.tasks.tables.language.expression import Answer
from rewardlearn.tasks.tables.question import Question
from rewardlearn.tasks.tables.table import Table, Value
from rewardlearn.tasks.tables.wtq.base import RawTableTask


class ExtendedTableTask(RawTableTask):
    """Questions over tables of raw text, in the extended language."""

    is_calibrated = True

    def linker(self, table: Table) -> AskLinker:
        return EverydayLinker(table) if table.is_own else AskLinker(table)

    def guide(self, question: Question, answer: Answer) -> AskGuide:
        assert isinstance(question, AskQuestion)
        return AskGuide(question, self.targets(answer))

    def answer(self, context: Question, trajectory: Trajectory) -> tuple[Value, ...]:
        """Give the items, with a top N in order. Declining gives none, so it votes as one."""
        names, read = [each.operator for each in trajectory[-2:]], super().answer
        if names[-1] in DECLINES:
            return ()
        if names not in (["highest", "hop"], ["lowest", "hop"]):
            return read(context, trajectory)
        *steps, rank, hop = trajectory
        places = range(1, min(int(rank.value), context.table.all_rows.bit_count()) + 1)
        tops = (read(context, (*steps, rank._replace(value=float(n)), hop)) for n in places)
        return tuple(dict.fromkeys(item for top in tops for item in top))

    def refusal(self, context: Question, trajectory: Trajectory) -> str | None:
        assert isinstance(context, AskQuestion)
        return replies.refusal(context, trajectory)

    def objection(self, context: Question, trajectory: Trajectory) -> str | None:
        assert isinstance(context, AskQuestion)
        return objection(context, trajectory) if context.table.is_own else None

    def doubts(self, context: Question, trajectory: Trajectory) -> Mapping[str, float]:
        assert isinstance(context, AskQuestion)
        return replies.doubts(context, trajectory)

    def unlinked_words(self, context: Question) -> list[str]:
        assert isinstance(context, AskQuestion)
        return [context.tokens[i] for i in sorted(context.unexplained | context.strays)]
