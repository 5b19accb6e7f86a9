"""A line of a data set, before its answer and its gold program are split from its question."""

from dataclasses import dataclass

from rewardlearn.errors import InputError
from rewardlearn.tasks.tables.language import Answer, Program
from rewardlearn.tasks.tables.table import Table
from rewardlearn.tasks.tables.text import fold

MAX_CHARACTERS = 1000


@dataclass(frozen=True)
class Example:
    """A question, with its answer and its gold program where those are known."""

    id: str
    text: str
    table: Table
    answer: Answer | None
    gold: Program | None

    def __post_init__(self) -> None:
        if len(self.text) > MAX_CHARACTERS:
            raise InputError(f"the question is past the limit of {MAX_CHARACTERS:,} characters")
        if not fold(self.text).strip():
            raise InputError("the question is empty")
