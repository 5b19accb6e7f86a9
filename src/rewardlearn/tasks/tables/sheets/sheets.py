"""Read a header and its rows from a CSV, TSV or xlsx file, leaving each cell as text."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from rewardlearn.errors import InputError
from rewardlearn.files.text import decode, read_bytes
from rewardlearn.tasks.tables.sheets.delimited import delimited_lines, find_separator
from rewardlearn.tasks.tables.sheets.grid import (
    MAX_CELL_CHARACTERS,
    MAX_PREAMBLE,
    Line,
    check_size,
    extent,
)
from rewardlearn.tasks.tables.sheets.margins import find_body, merged_header
from rewardlearn.tasks.tables.sheets.workbooks import workbook_lines

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sheet:
    """A table whose cells are all text.

    Attributes:
        label: What to call it in messages.
        header: A name for each column, which may be empty or repeated.
        rows: The rows that are not empty.
        line_numbers: Where each row is in the file.
        separator: What stood between cells; nothing, in a workbook.
    """

    label: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    line_numbers: Sequence[int]
    separator: str


def read_sheet(path: Path) -> Sheet:
    """Read a table. ``book.xlsx#Sales`` names one sheet of a workbook."""
    label, name, separator = str(path), None, ""
    if ".xlsx#" in path.name.lower() and not path.exists():
        file, _, name = path.name.rpartition("#")
        path = path.with_name(file)
    content = read_bytes(path)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{label} is an old .xls file or has a password; save it as xlsx or CSV")
    if content.startswith(b"PK\x03\x04"):
        lines = _collect(workbook_lines(content, label, name), label)
    else:
        text = decode(content, label)
        separator = find_separator(text)
        lines = _collect(delimited_lines(text, separator, label), label)
    if not lines:
        raise InputError(f"{label} is empty")
    kept = find_body(lines)
    header, *body = lines[kept.start : kept.stop]
    margins = (*lines[: kept.start], *lines[kept.stop :])
    report_left_out(label, [line.number for line in margins], "a title or a note")
    for line in body:
        if separator and extent(line.cells) > len(header.cells):
            raise InputError(
                f"{label}, line {line.number}: {extent(line.cells)} cells, but the header on line "
                f"{header.number} has {len(header.cells)}. Put quotes round a cell that has "
                f"{separator!r} in it."
            )
    used = sorted({i for line in (header, *body) for i, cell in enumerate(line.cells) if cell})
    check_size(label, len(body), len(used))
    names, *rows = (
        [line.cells[i] if i < len(line.cells) else "" for i in used] for line in (header, *body)
    )
    if merged := merged_header(names, rows):
        log.warning("%s: reading line %d as part of the header", label, body[0].number)
        names, rows, body = merged, rows[1:], body[1:]
    return Sheet(label, names, rows, [line.number for line in body], separator)


def _collect(source: Iterable[Line], label: str) -> list[Line]:
    """Keep the lines that are not empty, and stop as soon as a limit is passed."""
    lines: list[Line] = []
    for line in source:
        if width := extent(line.cells):
            check_size(label, len(lines) - 2 * MAX_PREAMBLE, width)
            if max(map(len, line.cells)) > MAX_CELL_CHARACTERS:
                raise InputError(
                    f"{label}, line {line.number}: a cell is past the limit of "
                    f"{MAX_CELL_CHARACTERS:,} characters; is a quote not closed?"
                )
            lines.append(Line(line.number, line.cells[: width + 200]))
    return lines


def report_left_out(label: str, numbers: Sequence[int], reason: str) -> None:
    """Tell the user which lines are not read as data."""
    if numbers:
        listed = ", ".join(map(str, numbers[:10])) + f" and {len(numbers) - 10:,} more" * (
            len(numbers) > 10
        )
        log.warning("%s: leaving out line %s as %s", label, listed, reason)
