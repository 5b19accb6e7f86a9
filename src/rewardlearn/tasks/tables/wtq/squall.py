"""Compare a program with the SQL that SQUALL (Shi et al., 2020) gives for its question.

The two languages differ, so only their columns and their arithmetic are compared. That misses a
wrong value or a wrong direction, and it flags a sound program that takes another way.
"""

import re

from rewardlearn.errors import InputError
from rewardlearn.files.jsonl import DataFile, Record, read_jsonl
from rewardlearn.tasks.tables.expression import Program

_STRING = re.compile(r"'[^']*'")
_COLUMN = re.compile(r"\bc(\d{1,6})(?!\d)")
_COUNTED = re.compile(r"count \( (?!distinct)\S+ \)")
_ORDERED = re.compile(r"order by \S+")
_SUBTRACTED = re.compile(r" - (?!1\b)")
_READOUT = re.compile(r"select (count|sum|avg) \(")

_ARITHMETIC = {
    "count": "count",
    "count_distinct": "count",
    "sum": "sum",
    "average": "avg",
    "diff": "difference",
    "diff_count": "difference",
    "range": "difference",
}
_BY_POSITION = {"first", "last", "top", "next", "previous", "before", "after"}


def read_queries(file: DataFile) -> dict[str, str]:
    """Read lines of ``{"id": ..., "sql": ...}``."""

    def parse(record: Record) -> tuple[str, str]:
        if not all(isinstance(record.get(key), str) for key in ("id", "sql")):
            raise InputError('a line is {"id": TEXT, "sql": TEXT}')
        return record["id"].strip(), " ".join(record["sql"].lower().split())

    return dict(read_jsonl(file, parse))


def departs_from(sql: str, program: Program) -> bool:
    """Say whether ``program`` does other arithmetic than ``sql``, or lacks one of its columns.

    Any column will do to count rows by, and the rows' order may stand in for a column to sort by.
    """
    sql = _STRING.sub("''", sql)
    readout = _READOUT.match(sql)
    arithmetic = "difference" if _SUBTRACTED.search(sql) else readout and readout[1]
    needed = _COUNTED.sub("count", sql)
    if any(expression.operator in _BY_POSITION for expression in program):
        needed = _ORDERED.sub("", needed)
    columns = {int(number) - 1 for number in _COLUMN.findall(needed)}
    used = {expression.column for expression in program}
    return arithmetic != _ARITHMETIC.get(program[-1].operator) or not columns <= used
