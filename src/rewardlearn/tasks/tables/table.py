"""A table: named columns, each of which can be read in one or more views."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from rewardlearn.tasks.tables.language.rows import RankIndex, Rows
from rewardlearn.tasks.tables.text import is_content_word, stem, tokenize

Value = str | float
Cell = Value | None

VIEWS = {
    "": "{}",
    "string": "{}",
    "words": "{}",
    "number": "{}",
    "date": "{}",
    "year": "the year of {}",
    "month": "the month of {}",
    "second": "the second number in {}",
    "gap": "the gap within {}",
    "elapsed": "the years that end at {}",
    "head": "the first part of {}",
    "tail": "the last part of {}",
}
"""The ways to read a column, each with its name in plain words. The empty one gives the cells."""

NUMERIC_VIEWS = ("number", "year", "second", "gap", "elapsed")


@dataclass(frozen=True, eq=False)
class Column:
    """A header, and the cells under it.

    Attributes:
        name: The header.
        kind: What most of the cells are.
        cells: What an answer quotes; None where there is nothing.
        views: Further readings of the cells, named as in `VIEWS`.
    """

    name: str
    kind: Literal["text", "number", "date"]
    cells: Sequence[Cell]
    views: Mapping[str, Sequence[Cell]] = field(default_factory=dict)
    _indexes: dict[str, RankIndex] = field(default_factory=dict, init=False, repr=False)

    def view(self, name: str) -> Sequence[Cell]:
        """Read the cells in one of the column's views."""
        return self.views[name] if name else self.cells

    def index(self, view: str) -> RankIndex:
        """Index a view, on first use."""
        if view not in self._indexes:
            self._indexes[view] = RankIndex(self.view(view))
        return self._indexes[view]

    @cached_property
    def tokens(self) -> tuple[str, ...]:
        """The header's tokens."""
        return tuple(tokenize(self.name))

    @cached_property
    def stems(self) -> frozenset[str]:
        """The stems of the header's content words, or of all its tokens if it has none."""
        content = [token for token in self.tokens if is_content_word(token)]
        return frozenset(map(stem, content or self.tokens))


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of equal length, at least one."""

    id: str
    columns: Sequence[Column]

    @cached_property
    def all_rows(self) -> Rows:
        """The set of every row."""
        return (1 << len(self.columns[0].cells)) - 1
