"""Put into words how a table was understood, for ``ask --show-table``."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rewardlearn.progress import printable

if TYPE_CHECKING:
    from rewardlearn.core.task.conventions import ColumnReading, TableReading

CELLS_SHOWN = 5
MAX_CHARACTERS = 30

_ORDERS = {"dmy": "day first", "mdy": "month first"}


def describe_reading(reading: "TableReading") -> str:
    """List the table's layout, then each column with its type and first cells, then any notes."""
    header = " and ".join(map(str, reading.header_lines))
    facts = {
        "Header:": f"line {header}" if header else "none",
        "Rows:": f"{reading.rows:,}",
        "Separator:": reading.separator and repr(reading.separator),
        "Decimal:": reading.decimal,
        "Dates:": reading.dates and _ORDERS[reading.dates],
    }
    columns = [("#", "Column", "Type", "First cells")] + [
        (str(number), _short(c.name), f"{c.type} ({c.unit})" if c.unit else c.type, _cells(c))
        for number, c in enumerate(reading.columns, start=1)
    ]
    notes = [*reading.notes]
    notes += [
        f"column {c.name!r} is not computed with, since {c.doubt}"
        for c in reading.columns
        if c.doubt
    ]
    blocks = [
        _aligned([(name, fact) for name, fact in facts.items() if fact]),
        _aligned(columns),
        [f"Note: {note}" for note in notes],
    ]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in blocks if lines)


def _cells(column: "ColumnReading") -> str:
    """Show each cell as an answer gives it, and its value too where that is spelt otherwise."""
    shown = []
    for cell, value in zip(column.cells[:CELLS_SHOWN], column.values, strict=False):
        spelt = f"{value:.15g}" if isinstance(value, float) else value
        is_plain = spelt in (None, cell) or column.doubt
        shown.append(_short(cell) or "(empty)" if is_plain else f"{_short(cell)} = {spelt}")
    return " | ".join(shown)


def _short(text: str) -> str:
    return text if len(text) <= MAX_CHARACTERS else f"{text[: MAX_CHARACTERS - 3]}..."


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
