"""What programs are made of, and what they evaluate to."""

from typing import NamedTuple

from rewardlearn.tasks.tables.table import Cell, Value

Answer = tuple[Cell, ...]


class Expression(NamedTuple):
    """One step of a program. It is a plain tuple underneath, as an action has to be.

    Attributes:
        operator: A name from `OPERATORS`.
        column: The position of the column that it reads, if any.
        value: What it compares with, if anything. A date is ``yyyy-mm-dd``, with ``x`` for unknown.
        view: How it reads the column.
        fresh: Whether it starts again from all rows. The result before it then waits for an
            operator that takes two.
    """

    operator: str
    column: int | None = None
    value: Value | None = None
    view: str = ""
    fresh: bool = False


Program = tuple[Expression, ...]
