"""A table, and sets of its rows as bit masks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from rewardlearn.tasks.tables.text import is_content_word, stem, tokenize

Value = str | float
Cell = Value | None
"""A text column holds lower-case text. A number column holds floats, and None for no number."""

Rows = int
"""A set of rows: bit ``i`` stands for row ``i``."""

MAX_ROWS = 100_000
MAX_COLUMNS = 200


@dataclass(frozen=True, eq=False)
class Column:
    """A header, and the cells under it."""

    name: str
    kind: Literal["text", "number"]
    cells: Sequence[Cell]

    @cached_property
    def tokens(self) -> tuple[str, ...]:
        """The header's tokens."""
        return tuple(tokenize(self.name))

    @cached_property
    def stems(self) -> frozenset[str]:
        """The stems of the header's content words, or of all its tokens if it has none."""
        content = [token for token in self.tokens if is_content_word(token)]
        return frozenset(map(stem, content or self.tokens))

    @cached_property
    def distinct_share(self) -> float:
        """The share of the cells that are distinct: near one in a column that names the rows."""
        return len(set(self.cells)) / max(len(self.cells), 1)


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of equal length, at least one."""

    id: str
    columns: Sequence[Column]

    @property
    def all_rows(self) -> Rows:
        """The set of every row."""
        return (1 << len(self.columns[0].cells)) - 1


def rows_where(flags: Sequence[bool]) -> Rows:
    """Make the set of the rows whose flag is true, in linear time."""
    return int("0" + "".join(["1" if flag else "0" for flag in reversed(flags)]), 2)


def cells_in(column: Column, rows: Rows) -> list[Cell]:
    """List a column's cells in ``rows``, from the top down."""
    if rows.bit_count() == 1:
        return [column.cells[rows.bit_length() - 1]]
    bits = bin(rows)[:1:-1]
    return [cell for cell, bit in zip(column.cells, bits, strict=False) if bit == "1"]
