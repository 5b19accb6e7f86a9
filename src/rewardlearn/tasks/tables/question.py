"""A question about a table, with the entities that it mentions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from rewardlearn.core.task import Context
from rewardlearn.tasks.tables.table import Table, Value

if TYPE_CHECKING:
    from rewardlearn.tasks.tables.space import ProgramSpace


class Span(NamedTuple):
    """The tokens from ``start`` up to, not including, ``end``."""

    start: int
    end: int

    @property
    def bits(self) -> int:
        """The tokens as a bit mask."""
        return (1 << self.end) - (1 << self.start)


@dataclass(frozen=True, slots=True)
class Entity:
    """A value that the question mentions.

    Attributes:
        kind: A ``string`` or a ``date`` is a cell's text; a ``number`` need not be in the table.
        value: The cell's text, or the number.
        mentions: Where the question has it.
        columns: The columns in which some cell equals it.
    """

    kind: Literal["string", "date", "number"]
    value: Value
    mentions: tuple[Span, ...]
    columns: tuple[int, ...]

    @property
    def length(self) -> int:
        """The number of its tokens."""
        return self.mentions[0].end - self.mentions[0].start


@dataclass(frozen=True, eq=False)
class Question(Context):
    """What the policy and the features see.

    Attributes:
        text: The question as it was asked.
        table: What it is about.
        tokens: Its tokens, folded.
        entities: The values that it mentions.
        column_words: For each column, the positions of the tokens that match a word of its header.
        column_weights: For each column, how many of its header's content words the question has.
        grammar: The benchmark's rules for what a program may be.
    """

    text: str
    table: Table
    tokens: Sequence[str]
    entities: Sequence[Entity]
    column_words: Sequence[tuple[int, ...]]
    column_weights: Sequence[int]
    grammar: "type[ProgramSpace[Any]]"

    @cached_property
    def space(self) -> "ProgramSpace[Any]":
        """The programs that the grammar allows here."""
        return self.grammar(self)

    def header_offset(self, span: Span, column: int) -> int | None:
        """Locate a column's nearest header word: -1 is just before ``span``, 1 just after."""
        offsets = [
            position - span.start if position < span.start else position - span.end + 1
            for position in self.column_words[column]
            if not span.start <= position < span.end
        ]
        return min(offsets, key=abs, default=None)
