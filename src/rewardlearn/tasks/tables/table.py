"""A table: named columns, each of which can be read in one or more views."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from rewardlearn.tasks.tables.rows import RankIndex, Rows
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
    """One column of a table: a header and the cells under it.

    Attributes:
        name: The header.
        kind: The type of most of the cells.
        cells: The cells as an answer quotes them. An empty cell is None.
        views: Other ways to read the cells, such as ``number`` or ``year``. `VIEWS` lists them.

    Example:
        >>> prices = Column("Price", "number", ["$5", "$7"], views={"number": [5.0, 7.0]})
        >>> prices.view("number")
        [5.0, 7.0]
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
        """Return the index of a view, which is built when first needed."""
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
    """A table, as one or more columns of equal length.

    Attributes:
        id: The table's name in its data set.
        columns: The columns from left to right. `Expression.column` is a position among them.

    Example:
        >>> table = Table("towns", [Column("Town", "text", ["Lund", "Visby"])])
        >>> table.columns[0].cells[1]
        'Visby'
    """

    id: str
    columns: Sequence[Column]

    @cached_property
    def all_rows(self) -> Rows:
        """The set of all rows, as a bit mask."""
        return (1 << len(self.columns[0].cells)) - 1
