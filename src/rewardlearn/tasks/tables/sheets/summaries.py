"""Find the rows of a table that only sum up other rows."""

import math
import re
from collections.abc import Sequence

Row = Sequence[str]

_TOTAL = re.compile(r"\b(sub-?totals?|totals?|sum|summe|gesamt|totale)\b", re.IGNORECASE)
_BARE_TOTAL = re.compile(rf"(grand |overall )?{_TOTAL.pattern} ?(\(.*\)|:|\*)?", re.IGNORECASE)
_STATISTIC = re.compile(r"(average|avg\.?|mean|median|min|max|minimum|maximum|count):?", re.I)
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


def summary_rows(rows: Sequence[Row]) -> list[int]:
    """List the rows that hold totals or statistics. Numbers must be in standard form already.

    A row labelled "Total" that otherwise holds only numbers is always listed. A row such as
    "Total Recall", a "Total" with other text, or an unlabelled last row is listed only if it
    equals a sum of other rows. An "Average" row must follow a total, or hold a true average.
    """
    found: list[int] = []
    width = len(rows[0]) if rows else 0
    group, whole, count = [0.0] * width, [0.0] * width, 0
    for i, row in enumerate(rows):
        numbers = [float(cell) if _NUMBER.fullmatch(cell) else None for cell in row]
        label, *others = [c for c, n in zip(row, numbers, strict=True) if c and n is None] or [""]
        if _TOTAL.search(label):
            is_bare = bool(_BARE_TOTAL.fullmatch(label)) and not any(map(_has_letters, others))
            is_summary = is_bare or _agrees(numbers, group) or _agrees(numbers, whole)
        elif _STATISTIC.fullmatch(label) and not others:
            means = [total / max(count, 1) for total in whole]
            is_summary = found[-1:] == [i - 1] or (i == len(rows) - 1 and _agrees(numbers, means))
        else:
            is_summary = (
                i == len(rows) - 1 > 1 and not label and not row[0] and _agrees(numbers, whole)
            )
        if is_summary and len(rows) > 1:
            found.append(i)
            group = [0.0] * width
            continue
        count += 1
        for column, number in enumerate(numbers):
            if number:
                group[column] += number
                whole[column] += number
    return found


def _has_letters(cell: str) -> bool:
    return not cell[0].isdecimal() and any(map(str.isalpha, cell))


def _agrees(numbers: Sequence[float | None], expected: Sequence[float]) -> bool:
    pairs = zip(numbers, expected, strict=True)
    return any(number and math.isclose(number, value, rel_tol=2e-3) for number, value in pairs)
