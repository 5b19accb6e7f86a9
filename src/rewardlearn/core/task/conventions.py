"""The user's choices for how a table is read, and the account of how it was read."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Generic, Literal, get_args

from rewardlearn.core.task.context import ContextT
from rewardlearn.errors import check_range, unknown
from rewardlearn.files.text import check_encoding

Decimal = Literal["point", "comma"]
DateOrder = Literal["dmy", "mdy"]
ColumnType = Literal["text", "number", "date"]


@dataclass(frozen=True)
class Conventions:
    """The user's say in how a table is read. What is not given is worked out from the file.

    Attributes:
        decimal: How to read ``1.234`` where its column does not tell.
        dates: How to read ``01/02/2024`` where its column does not tell.
        encoding: The encoding of a file that is not in Unicode, such as ``cp1251``.
        header_row: The line that holds the header, counting from 1, or 0 if there is none.
        column_types: The types of some columns, by header or by position, as in ``#2``.
    """

    decimal: Decimal | None = None
    dates: DateOrder | None = None
    encoding: str | None = None
    header_row: int | None = None
    column_types: Mapping[str, ColumnType] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        if self.encoding is not None:
            check_encoding(self.encoding)
        check_range("the header row", self.header_row or 0, 0)
        for kind in self.column_types.values():
            if kind not in get_args(ColumnType):
                raise unknown("column type", kind, get_args(ColumnType))

    def over(self, defaults: "Conventions") -> "Conventions":
        """Fill in the choices that are not made here from ``defaults``."""
        chosen = {name: value for name, value in vars(self).items() if value is not None}
        chosen["column_types"] = {**defaults.column_types, **self.column_types}
        return dataclasses.replace(defaults, **chosen)


@dataclass(frozen=True)
class ColumnReading:
    """How one column was understood.

    Attributes:
        name: Its header.
        type: What it holds, such as ``text``, ``number``, ``date`` or ``time``.
        unit: The unit or currency of its values, if its cells name one.
        doubt: If its values cannot be compared or added up, the reason.
        cells: Its first cells, as an answer gives them.
        values: The number or date that each of those stands for, if any.
    """

    name: str
    type: str
    unit: str
    doubt: str
    cells: list[str]
    values: list[str | float | None]


@dataclass(frozen=True)
class TableReading:
    """How a table was understood, as ``ask --show-table`` prints it.

    Attributes:
        header_lines: The lines of the file that hold the header.
        rows: The number of rows of data.
        separator: What stands between cells, unless the file is a workbook.
        decimal: The decimal mark, if that is known.
        dates: The order of day and month, if that is known.
        columns: The columns from left to right.
        notes: The lines that were left out, and the choices that the user should check.
    """

    header_lines: list[int]
    rows: int
    separator: str | None
    decimal: Decimal | None
    dates: DateOrder | None
    columns: list[ColumnReading]
    notes: list[str]


@dataclass(frozen=True)
class Poser(Generic[ContextT]):
    """Turns a question about a table into a context, and knows the ``reading`` of that table."""

    pose: Callable[[str], ContextT | None]
    reading: TableReading

    def __call__(self, question: str) -> ContextT | None:
        """Return the context, or None if the question has nothing to do with the table."""
        return self.pose(question)
