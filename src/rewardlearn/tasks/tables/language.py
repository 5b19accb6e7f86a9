"""Programs over a table: their operators, what they evaluate to, and how they print.

A program is a pipeline. It starts from all rows; each expression but the last narrows the rows,
and the last turns them into the answer. Comparisons and aggregates behave as SQLite's do.
"""

import json
import math
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rewardlearn.tasks.tables.table import Cell, Column, Rows, Table, Value, cells_in, rows_where
from rewardlearn.tasks.tables.text import format_number

Answer = tuple[Cell, ...]

_LEADING_NUMBER = re.compile(r"\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)


class Expression(NamedTuple):
    """One step of a program. It is a plain tuple underneath, as an action has to be."""

    operator: str
    column: int
    value: Value | None = None


Program = tuple[Expression, ...]


@dataclass(frozen=True)
class Filter:
    """An operator from rows to rows: it keeps those whose cell passes ``test(cell, value)``."""

    test: Callable[[Any, Any], bool]

    def matches(self, column: Column, value: Value | None) -> Rows:
        """Find the passing rows of a whole column. ``value`` must be of the column's kind."""
        return rows_where([cell is not None and self.test(cell, value) for cell in column.cells])


@dataclass(frozen=True)
class Readout:
    """An operator from rows to an answer: it applies ``reduce`` to a column's cells.

    If it ``selects``, the answer is made of those cells; if not, it is one number.
    """

    reduce: Callable[[list[Cell]], Answer]
    selects: bool


def _aggregate(
    function: Callable[[list[Any]], Cell], *, selects: bool, of_nothing: Cell = None
) -> Readout:
    def reduce(cells: list[Cell]) -> Answer:
        present = [cell for cell in cells if cell is not None]
        return (function(present) if present else of_nothing,)

    return Readout(reduce, selects)


def _as_number(cell: Value) -> float:
    if isinstance(cell, str):
        return float(found[0]) if (found := _LEADING_NUMBER.match(cell)) else 0.0
    return cell


def _total(cells: list[Value]) -> float:
    return sum(map(_as_number, cells))


FILTERS = {
    "filter_eq": Filter(operator.eq),
    "filter_greater": Filter(operator.gt),
    "filter_less": Filter(operator.lt),
}

READOUTS = {
    "hop": Readout(tuple, selects=True),
    "maximum": _aggregate(max, selects=True),
    "minimum": _aggregate(min, selects=True),
    "count": _aggregate(lambda cells: float(len(cells)), selects=False, of_nothing=0.0),
    "sum": _aggregate(_total, selects=False),
    "average": _aggregate(lambda cells: _total(cells) / len(cells), selects=False),
}

OPERATORS = (*FILTERS, *READOUTS)


def read_out(table: Table, rows: Rows, expression: Expression) -> Answer:
    """Evaluate a program's last expression on the rows that the others left."""
    return READOUTS[expression.operator].reduce(cells_in(table.columns[expression.column], rows))


def execute(table: Table, program: Sequence[Expression]) -> Answer:
    """Evaluate a whole program."""
    rows = table.all_rows
    for name, column, value in program[:-1]:
        rows &= FILTERS[name].matches(table.columns[column], value)
    return read_out(table, rows, program[-1])


def same_answer(first: Answer, second: Answer) -> bool:
    """Compare answers in order. Numbers may differ by what the order of an addition can cause."""
    if len(first) == len(second) == 1 and type(first[0]) is float and type(second[0]) is float:
        return math.isclose(first[0], second[0], rel_tol=1e-12)
    return first == second


def format_program(table: Table, program: Sequence[Expression]) -> str:
    """Print a program in the notation of the paper's Figure 4."""
    lines, source = [], "all_rows"
    for i, (name, column, value) in enumerate(program):
        target = "v_ans" if i == len(program) - 1 else f"v{i}"
        literal = "" if value is None else f" [{_format_value(value)}]"
        lines.append(f"{target} = ({name} {source}{literal} r.{_column_label(table, column)})")
        source = target
    return "; ".join(lines)


def _format_value(value: Value) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else format_number(value)


def _column_label(table: Table, index: int) -> str:
    labels = ["_".join(re.findall(r"\w+", column.name.lower())) for column in table.columns]
    label = labels[index]
    return label if label and labels.count(label) == 1 else f"{label}#{index + 1}"
