"""A question about a table, with the entities that it mentions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from rewardlearn.core.task import Context
from rewardlearn.tasks.tables.table import Table, Value

if TYPE_CHECKING:
    from rewardlearn.tasks.tables.space import ProgramSpace

MAX_ENTITIES = 24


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
        kind: A ``string`` is in the table; a ``date`` or a ``number`` need not be. A ``choice``
            is a pair of answers on offer, such as ``more/less`` or two columns.
        value: What a program compares with. No two entities of a question have the same.
        mentions: Where the question has it.
        columns: The columns that have it.
        fit: Whether it is a ``whole`` cell or number, ``part`` of a cell, or a ``loose`` match:
            a misspelling, a synonym, or a word such as "first" that may mean a number.
    """

    kind: Literal["string", "date", "number", "choice"]
    value: Value
    mentions: tuple[Span, ...]
    columns: tuple[int, ...]
    fit: Literal["whole", "part", "loose"] = "whole"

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

    def header_offset(self, span: Span, column: int | None) -> int | None:
        """Locate a column's nearest header word: -1 is just before ``span``, 1 just after."""
        offsets = [
            position - span.start if position < span.start else position - span.end + 1
            for position in (() if column is None else self.column_words[column])
            if not span.start <= position < span.end
        ]
        return min(offsets, key=abs, default=None)

    def nearest_mention(self, entity: Entity, column: int | None) -> Span:
        """Choose the mention of an entity that goes best with a column."""
        if len(entity.mentions) == 1:
            return entity.mentions[0]

        def remoteness(span: Span) -> float:
            offset = self.header_offset(span, column)
            # "a rank of 2" is commoner than "2 laps", so a header that comes first is nearer.
            return len(self.tokens) if offset is None else max(-offset, 2 * offset)

        return min(entity.mentions, key=remoteness)
