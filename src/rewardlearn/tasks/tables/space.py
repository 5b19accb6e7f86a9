"""The programs that a grammar allows for one question: what search and the policy both walk."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from rewardlearn.tasks.tables.language import Expression
from rewardlearn.tasks.tables.question import Entity, Question, Span

StateT = TypeVar("StateT", bound=Hashable)


class Candidate(NamedTuple):
    """An expression that a program may use, and the mention that its value comes from."""

    expression: Expression
    entity: Entity | None = None
    span: Span | None = None


class ProgramSpace(ABC, Generic[StateT]):
    """A grammar, applied to one question.

    A program is a path of candidates, and each program has exactly one path. Sets of candidates
    are bit masks over their positions.

    Attributes:
        candidates: Every expression that could appear.
        final: The candidates that end a program.
        start: The state before the first expression.
        max_expressions: The length of the longest program.
    """

    candidates: Sequence[Candidate]
    final: int
    start: StateT
    max_expressions: int

    @abstractmethod
    def __init__(self, question: Question) -> None: ...

    @abstractmethod
    def legal(self, state: StateT) -> int:
        """Return the candidates that may come next. A state that can be reached has some."""

    @abstractmethod
    def advance(self, state: StateT, choice: int) -> StateT:
        """Return the state after a legal candidate that is not final."""

    def positions(self) -> dict[Expression, int]:
        """Map each candidate's expression to its position."""
        return {candidate.expression: i for i, candidate in enumerate(self.candidates)}

    def allows(self, program: Sequence[Expression]) -> bool:
        """Say whether ``program`` is a whole program of this space."""
        state, positions = self.start, self.positions()
        for made, expression in enumerate(program, start=1):
            choice = positions.get(expression)
            if choice is None or not self.legal(state) >> choice & 1:
                return False
            if self.final >> choice & 1:
                return made == len(program)
            state = self.advance(state, choice)
        return False


def members(mask: int) -> Iterator[int]:
    """Yield the positions of the bits that are set, lowest first."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest
